// What the reader last saw of a source.
import { Text } from '@mantine/core';
import { durationText } from '../../lib/base/durations.ts';
import type { Source, Stream } from '../api.ts';
import { ago } from '../format.ts';
import { Facts, Message, Section } from '../parts.tsx';

function headroomText({ headroom, retention }: Source): string {
  if (retention === null) return 'Unlimited';
  if (retention === 0 || (headroom !== undefined && headroom <= 0)) return 'None';
  return headroom === undefined ? 'Not known' : `${durationText(headroom)} until an unread change may be purged`;
}

function retentionText({ retention }: Source): string {
  if (retention === undefined) return 'Not known';
  return retention === null ? 'For ever' : durationText(retention);
}

export function Reading({ stream, source, now }: { stream: Stream; source: Source; now: number }) {
  const { server, version, position, lag, oldestBinlog, purged, lastError } = source;
  const isRead = stream.reader === 'running' && !stream.stopped;
  return (
    <Section title="Reading">
      {!isRead && stream.savedAt && (
        <Text size="sm" c="dimmed" mb="sm">
          It is not being read. This is what a reader saved {ago(stream.savedAt, now)}.
        </Text>
      )}
      <Facts
        facts={[
          ['Reads from', server],
          ['Version', version],
          ['Position', position ? <span className="mono">{position}</span> : 'Not found yet'],
          ['Lag', isRead && lag !== undefined && durationText(lag)],
          ['Headroom', headroomText(source)],
          ['Retention', retentionText(source)],
          [
            'Oldest binlog',
            oldestBinlog && `Begun ${ago(oldestBinlog, now)}${purged ? '; earlier ones are purged' : ''}`,
          ],
          ['Last error', lastError ? <Message text={`${ago(lastError.at, now)}: ${lastError.message}`} /> : 'None'],
        ]}
      />
    </Section>
  );
}
