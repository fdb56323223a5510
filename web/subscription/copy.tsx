// How a copy stands against its sources.
import { Group, Stack, Text, Title } from '@mantine/core';
import { differencesText, differs } from '../../lib/model/differences.ts';
import type { CopyReport } from '../../lib/monitor/reports.ts';
import type { State } from '../../lib/monitor/states.ts';
import { ago } from '../format.ts';
import { Empty, Message, Section, StateBadge } from '../parts.tsx';

function stateOf(verdict: CopyReport['verdicts'][number]): State {
  if (!differs(verdict)) return ['equal', 'good'];
  return verdict.repaired ? ['mended', 'good'] : ['differs', 'bad'];
}

export const Copy = ({ copy: { stale, verdicts }, now }: { copy: CopyReport; now: number }) => (
  <Section title="Copy">
    <Stack gap="xs">
      <Title order={3}>Latest verdict</Title>
      {verdicts.length === 0 && <Empty>It has not been verified.</Empty>}
      {verdicts.map((verdict) => (
        <Group key={verdict.stream} gap="xs">
          <StateBadge state={stateOf(verdict)} />
          <Text size="sm" className="words">
            Stream {verdict.stream}, {ago(verdict.at, now)}: {differencesText(verdict)}
          </Text>
        </Group>
      ))}
      <Title order={3} mt="xs">
        Stale tables
      </Title>
      {stale.length === 0 ? (
        <Empty>No table is stale.</Empty>
      ) : (
        <ul className="entries">
          {stale.map(({ stream, source, table, reason, isOrdered }, at) => (
            <li key={at}>
              <Group gap="xs" mb={4}>
                <Text size="sm" fw={600} className="words">
                  {table ?? 'Every table'} of {source === undefined ? stream : `${stream}/${source}`}
                </Text>
                <StateBadge state={isOrdered ? ['backfill ordered', 'plain'] : ['to be read again', 'warning']} />
              </Group>
              <Text size="sm">
                <Message text={reason} />
              </Text>
            </li>
          ))}
        </ul>
      )}
    </Stack>
  </Section>
);
