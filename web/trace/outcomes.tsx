// What became of one change in each subscription, trouble first.
import { type ReactNode, useState } from 'react';
import { plural } from '../../lib/base/text.ts';
import type { Tone } from '../../lib/monitor/states.ts';
import type { Outcome } from '../../lib/operate/trace.ts';
import { Empty, Message, StateBadge, subscriptionPath, To } from '../parts.tsx';
import type { Found } from './use-trace.ts';

const MOST_UNFOLDED = 10;
/** In the order that they are listed in. */
const TONES: Record<Outcome['state'], Tone> = {
  'dead-letter': 'bad',
  waiting: 'warning',
  'before-start': 'plain',
  skipped: 'plain',
  delivered: 'good',
};
const ORDER = Object.keys(TONES);

type Entry = [name: string, outcome: Outcome];

const List = ({ entries }: { entries: Entry[] }) => (
  <ul className="outcomes">
    {entries.map(([name, { state, why, ids }]) => (
      <li key={name}>
        <span className="words">
          <To href={subscriptionPath(name)}>{name}</To>
        </span>
        <StateBadge state={[state, TONES[state]]} />
        <div>
          <Message text={why} />
          {ids.map((id) => (
            <div key={id} className="words mono event-id">
              {id}
            </div>
          ))}
        </div>
      </li>
    ))}
  </ul>
);

/** Draws its list only when open, since there may be 200 lines for each change. */
function Fold({ entries, children }: { entries: Entry[]; children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  if (entries.length === 0) return null;
  return (
    <details className="fold" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{children}</summary>
      {isOpen && <List entries={entries} />}
    </details>
  );
}

const tally = (entries: Entry[]) =>
  [...Map.groupBy(entries, ([, { state }]) => state)].map(([state, its]) => `${its.length} ${state}`).join(', ');

export function Outcomes({ found, filter }: { found: Found; filter: string }) {
  const ignoresTable = ([name]: Entry) => !found.takers.includes(name);
  const all = Object.entries(found.subscriptions)
    .filter(([name]) => name.toLowerCase().includes(filter.toLowerCase()))
    .sort(([a, ofA], [b, ofB]) => ORDER.indexOf(ofA.state) - ORDER.indexOf(ofB.state) || a.localeCompare(b));
  // Whoever asks for a subscription by name wants its reason, whatever that is.
  const others = filter ? [] : all.filter(ignoresTable);
  const takers = filter ? all : all.filter((entry) => !ignoresTable(entry));
  const more = takers.slice(MOST_UNFOLDED);
  return (
    <div>
      {takers.length === 0 ? (
        <Empty>{filter ? 'No subscription has that in its name.' : 'No subscription takes this table.'}</Empty>
      ) : (
        <List entries={takers.slice(0, MOST_UNFOLDED)} />
      )}
      <Fold entries={more}>
        {more.length} more: {tally(more)}
      </Fold>
      <Fold entries={others}>
        {plural(others.length, 'subscription')} {others.length === 1 ? 'does' : 'do'} not take this table
      </Fold>
    </div>
  );
}
