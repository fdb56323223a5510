// The groups that are not simply flowing, and the error that holds them up.
import { Group, Stack, Text } from '@mantine/core';
import { plural } from '../../lib/base/text.ts';
import type { State } from '../../lib/monitor/states.ts';
import type { Subscription } from '../api.ts';
import { ago } from '../format.ts';
import { Empty, Facts, Message, Section, StateBadge } from '../parts.tsx';
import { ActButton } from './acting.tsx';
import { skipping } from './acts.ts';

type GroupReport = Subscription['groups'][number];

function stateOf({ blockedBy, waitsFor, heldRows }: GroupReport): State {
  if (blockedBy) return ['blocked', 'bad'];
  if (waitsFor) return ['waiting', 'warning'];
  return heldRows > 0 ? ['holding rows', 'warning'] : ['behind', 'plain'];
}

function Row({ subscription, report }: { subscription: string; report: GroupReport }) {
  const { group, blockedBy: event, waitsFor, heldRows, storedMessages } = report;
  return (
    <li>
      <Group justify="space-between" mb={6}>
        <Group gap="xs">
          <span className="mono words">{group}</span>
          <StateBadge state={stateOf(report)} />
        </Group>
        {event && (
          <ActButton step={{ risk: skipping(subscription, group) }} aria-label={`Skip the event that blocks ${group}`}>
            Skip
          </ActButton>
        )}
      </Group>
      <Facts
        facts={[
          ['Blocked by', event && `${event.op}${event.table ? ` of ${event.table}` : ''}`],
          ['Event', event && <span className="mono">{event.id}</span>],
          ['Position', event && <span className="mono">{event.position}</span>],
          ['Failed with', event && event.events > 1 && plural(event.events - 1, 'later event')],
          ['Waits for', waitsFor && `${waitsFor}, which has earlier changes to deliver`],
          ['Holds', heldRows > 0 && `${plural(heldRows, 'row')} behind dead letters`],
          ['Set aside', storedMessages > 0 && `${plural(storedMessages, 'message')} from the outbox`],
        ]}
      />
    </li>
  );
}

export function Groups({
  subscription: { name, groups, lastError },
  now,
}: {
  subscription: Subscription;
  now: number;
}) {
  return (
    <Section title="Groups">
      <Stack gap="sm">
        {lastError && (
          <div>
            <Text size="sm" c="dimmed">
              Last error, {ago(lastError.lastAt, now)}: {plural(lastError.attempts, 'attempt')}, the first{' '}
              {ago(lastError.since, now)}
            </Text>
            <Text size="sm" c="var(--bad)">
              <Message text={lastError.error} />
            </Text>
          </div>
        )}
        {groups.length === 0 ? (
          <Empty>No group is blocked, waiting or holding rows.</Empty>
        ) : (
          <ul className="entries">
            {groups.map((report) => (
              <Row key={report.group} subscription={name} report={report} />
            ))}
          </ul>
        )}
      </Stack>
    </Section>
  );
}
