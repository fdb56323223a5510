// What a source shares with the others of its stream.
import { Group, Stack } from '@mantine/core';
import { type Stream, useAnswer, useOverview } from '../api.ts';
import { backlogText, Settings } from '../details.tsx';
import { ago } from '../format.ts';
import { Empty, Facts, Failure, Loading, Message, Section, StateBadge, sourcePath, To } from '../parts.tsx';

export function StreamFacts({ stream, source, now }: { stream: Stream; source: string; now: number }) {
  const { name, state, holder, savedAt, stopped, waitingFor, queueError, ingest } = stream;
  const others = stream.sources.filter((each) => each.name !== source);
  return (
    <Section title={`Stream ${name}`} actions={<StateBadge state={state} />}>
      <Facts
        facts={[
          ['Reader', holder ? `On ${holder}` : 'None'],
          ['Last saved', savedAt && ago(savedAt, now)],
          ['Stopped', stopped && `${ago(stopped.at, now)}${stopped.source ? `, by ${stopped.source}` : ''}`],
          ['Waits for', waitingFor.join(', ')],
          ['Ingest backlog', backlogText(ingest, now)],
          ['Queue error', queueError && <Message text={queueError} />],
          [
            'Other sources',
            others.length > 0 && (
              <Group gap="0 12px">
                {others.map((other) => (
                  <To key={other.name} href={sourcePath(name, other.name)}>
                    {other.name}
                  </To>
                ))}
              </Group>
            ),
          ],
        ]}
      />
    </Section>
  );
}

export function StreamRules({ stream }: { stream: string }) {
  const { data, error } = useAnswer('streamSettings', { stream }, 5 * useOverview().every);
  const has = (key: string) => data?.some(([each]) => each === key);
  return (
    <Section title="Rules">
      {!data && (error ? <Failure error={error} /> : <Loading>Reading the config…</Loading>)}
      {data && (
        <Stack gap="sm">
          {data.length > 0 && <Settings settings={data} />}
          <Empty>
            {!has('exclude') && 'No table is excluded. '}
            {has('sensitive')
              ? 'A sensitive column goes only to the subscriptions listed. '
              : 'No column is sensitive. '}
            {!has('merge.maxWait') && 'Without merge.maxWait, an unreachable source holds the stream.'}
          </Empty>
        </Stack>
      )}
    </Section>
  );
}
