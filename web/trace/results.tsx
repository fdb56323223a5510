import { Button, Progress, Stack, Text } from '@mantine/core';
import { plural } from '../../lib/base/text.ts';
import { Failure, Message, Notice, Section } from '../parts.tsx';
import type { TraceForm } from './address.ts';
import { Copy } from './copy.tsx';
import { Timeline } from './timeline.tsx';
import { type Trace, useTrace } from './use-trace.ts';

function summary({ state, found, notes }: Trace): string {
  const count = plural(found.length, 'change');
  if (state === 'searching') return `Searching… ${count} so far.`;
  if (state !== 'ended')
    return `The search ${state === 'stopped' ? 'was stopped' : 'failed'} after ${count}. There may be more.`;
  if (found.length > 0) return `Found ${count}.`;
  const where = notes.length > 0 ? 'in what could be searched: see the notes' : 'in the time searched';
  return `Nothing found ${where}. The row may have changed earlier, or its table or key may be spelt otherwise.`;
}

const Sources = ({ progress }: Pick<Trace, 'progress'>) => (
  <ul className="trace-sources">
    {progress.map(({ stream, source, fraction }) => (
      <li key={`${stream}/${source}`}>
        <span className="words">
          {stream} / {source}
        </span>
        <span>{Math.floor(fraction * 100)}%</span>
        <Progress size="sm" value={fraction * 100} aria-label={`Search of ${stream} / ${source}`} />
      </li>
    ))}
  </ul>
);

export function Results({ form }: { form: TraceForm }) {
  const trace = useTrace(form);
  const { state, command, error, progress, found, notes, stop } = trace;
  if (error && !command) return <Failure error={error} />;
  return (
    <>
      <Section
        title="Search"
        actions={
          <>
            {state === 'searching' && (
              <Button variant="default" size="xs" onClick={stop}>
                Stop
              </Button>
            )}
            {command && <Copy text={command}>Copy the command</Copy>}
          </>
        }
      >
        <Stack gap="sm">
          <Text size="sm" role="status">
            {summary(trace)}
          </Text>
          <Failure error={error} />
          {notes.map((note) => (
            <Notice key={note} tone="warning">
              <Message text={note} />
            </Notice>
          ))}
          {progress.length > 0 && <Sources progress={progress} />}
          {command && <pre className="listing words mono">{command}</pre>}
        </Stack>
      </Section>
      {found.length > 0 && <Timeline found={found} />}
    </>
  );
}
