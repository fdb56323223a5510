import { Button, Text } from '@mantine/core';
import { Pause, Play } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { plural } from '../../lib/base/text.ts';
import { Disconnected, useOverview } from '../api.ts';
import { Change } from '../change.tsx';
import { Empty, Failure, Loading, Message, Notice, Section, StateBadge } from '../parts.tsx';
import { tracePathOf } from '../trace/address.ts';
import { ChangeList } from './list.tsx';
import { type Arrival, MOST_CHANGES, useWatch } from './use-watch.ts';

function Chosen({ arrival }: { arrival: Arrival | undefined }) {
  const path = arrival && tracePathOf(arrival.event);
  return (
    <Section
      title="Chosen change"
      actions={
        path && (
          <Button component={Link} href={path} variant="default" size="xs">
            Trace this row
          </Button>
        )
      }
    >
      {arrival ? (
        <Change key={arrival.number} event={arrival.event} />
      ) : (
        <Empty>Choose a change to see its old and new values. That pauses the list.</Empty>
      )}
    </Section>
  );
}

export function Feed({ table }: { table: string }) {
  const { arrivals, passedOver, note: said, error, hasHole } = useWatch(table);
  // One stream's reader ends the note of another's.
  const unread = useOverview().streams.filter(({ inConfig, reader }) => inConfig && reader !== 'running');
  const note = said ?? (unread.length > 0 && `No reader is running for ${unread.map(({ name }) => name).join(', ')}.`);
  const [chosen, setChosen] = useState<Arrival>();
  const [isPaused, setPaused] = useState(false);
  const [isPointedAt, setPointedAt] = useState(false);
  const [hasFocus, setFocus] = useState(false);
  // The list stands still for whoever is about to choose from it.
  const isHeld = isPaused || isPointedAt || hasFocus;
  const [shown, setShown] = useState(arrivals);
  if (!isHeld && shown !== arrivals) setShown(arrivals);
  const newer = (arrivals[0]?.number ?? 0) - (shown[0]?.number ?? 0);

  const remarks = [
    newer > 0 && `${plural(newer, 'newer change')} came meanwhile.`,
    passedOver > 0 && `${plural(passedOver, 'change')} passed over: this is a sample.`,
    hasHole && 'Changes made while disconnected are missing.',
    `It keeps the latest ${MOST_CHANGES}. Times are UTC.`,
  ];
  return (
    <>
      {error instanceof Disconnected ? (
        <Notice tone="warning" role="status">
          The live view is disconnected, and keeps trying to connect.
        </Notice>
      ) : (
        <Failure error={error} />
      )}
      {note && (
        <Notice tone="warning" role="status">
          <Message text={note} />
        </Notice>
      )}
      <div className="live">
        <Section
          title="Changes"
          actions={
            <>
              <StateBadge
                state={
                  error
                    ? ['not watching', 'bad']
                    : isHeld
                      ? [isPaused ? 'paused' : 'held', 'warning']
                      : ['watching', 'good']
                }
              />
              <Button
                variant="default"
                size="xs"
                w={92}
                leftSection={isPaused ? <Play size={14} /> : <Pause size={14} />}
                onClick={() => {
                  setPaused(!isPaused);
                  setFocus(false);
                }}
              >
                {isPaused ? 'Go on' : 'Pause'}
              </Button>
            </>
          }
        >
          {shown.length > 0 ? (
            <div
              onPointerEnter={() => setPointedAt(true)}
              onPointerLeave={() => setPointedAt(false)}
              onFocus={() => setFocus(true)}
              onBlur={() => setFocus(false)}
            >
              <ChangeList
                arrivals={shown}
                chosen={chosen}
                onChoose={(arrival) => {
                  setChosen(arrival);
                  setPaused(true);
                }}
              />
            </div>
          ) : error || note || isPaused ? (
            <Empty>No change is shown yet.</Empty>
          ) : (
            <Loading>{table ? `Waiting for a change to ${table}…` : 'Waiting for a change…'}</Loading>
          )}
          <Text size="xs" c="dimmed" mt="xs">
            {remarks.filter(Boolean).join(' ')}
          </Text>
        </Section>
        <Chosen arrival={chosen} />
      </div>
    </>
  );
}
