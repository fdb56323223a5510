import type { KeyboardEvent } from 'react';
import { keyText, Op, tableText } from '../change.tsx';
import type { Arrival } from './use-watch.ts';

interface Props {
  arrivals: Arrival[];
  chosen: Arrival | undefined;
  onChoose(this: void, arrival: Arrival): void;
}

/** One stop for the tab key. The arrows go through it. */
export function ChangeList({ arrivals, chosen, onChoose }: Props) {
  const stop = chosen && arrivals.includes(chosen) ? chosen : arrivals[0];

  function move(press: KeyboardEvent<HTMLElement>, from: number): void {
    const to = { ArrowDown: from + 1, ArrowUp: from - 1, Home: 0, End: arrivals.length - 1 }[press.key];
    if (to === undefined || !arrivals[to]) return;
    press.preventDefault();
    press.currentTarget.closest('ol')!.querySelectorAll('button')[to]!.focus();
    onChoose(arrivals[to]);
  }

  return (
    <ol className="arrivals" aria-label="Changes, newest first">
      {arrivals.map((arrival, at) => {
        const { number, event } = arrival;
        return (
          <li key={number}>
            <button
              type="button"
              tabIndex={arrival === stop ? 0 : -1}
              aria-current={arrival === chosen || undefined}
              onClick={() => onChoose(arrival)}
              onKeyDown={(press) => move(press, at)}
            >
              <span className="aside">{event.time.slice(11, 19)}</span> <Op op={event.op} />{' '}
              <span className="subject">
                {tableText(event)} <span className="mono">{keyText(event)}</span>
              </span>{' '}
              <span className="aside source">{event.source}</span>
            </button>
          </li>
        );
      })}
    </ol>
  );
}
