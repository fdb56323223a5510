// What the draft would have got of the latest changes.
import { Button, Checkbox, Group, Stack, Text } from '@mantine/core';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { durationText } from '../../lib/base/durations.ts';
import { plural, printable } from '../../lib/base/text.ts';
import { call, type ResultOf } from '../api.ts';
import { ChangeValues, keyText, Op, readEvent, tableText } from '../change.tsx';
import { Empty, Failure, Loading, Message, Notice, StateBadge } from '../parts.tsx';
import { Payload } from '../payload.tsx';
import type { Draft } from './form.ts';

const AT_A_TIME = 5;
const TONES = { sent: 'good', skipped: 'plain', gap: 'warning' } as const;

type Answer = ResultOf<'previewDraft'>;

function Tried({ change, isOpen }: { change: Answer['changes'][number]; isOpen: boolean }) {
  const { verdict, rule, reason, payloads } = change;
  const event = readEvent(change.event);
  return (
    <li>
      <div className="change-head">
        <StateBadge state={[verdict, TONES[verdict]]} />
        <Op op={event.op} />
        <span className="words">
          {tableText(event)} <span className="mono">{keyText(event)}</span>
        </span>
      </div>
      <details className="fold" open={isOpen}>
        <summary className="words">
          {rule}: {reason}
        </summary>
        {payloads.length === 0 && <ChangeValues event={event} />}
        {payloads.map((payload, at) => (
          <Payload key={at} text={printable(payload)} />
        ))}
      </details>
    </li>
  );
}

function Changes({ answer: { span, changes, warnings, notes } }: { answer: Answer }) {
  const [most, setMost] = useState(AT_A_TIME);
  const [onlySent, setOnlySent] = useState(false);
  if (changes.length === 0)
    return (
      <Empty>
        No change to these tables was found in the last {durationText(span)}, so there is nothing to try it on.
      </Empty>
    );
  const sent = changes.filter(({ verdict }) => verdict === 'sent');
  const listed = onlySent ? sent : changes;
  // One payload is in sight, however many were skipped after it.
  const shown = listed.filter((change, at) => at < most || change === sent[0]);
  return (
    <Stack gap="sm">
      <Group justify="space-between" gap="xs">
        <Text size="sm" role="status">
          It would get {sent.length} of the latest {plural(changes.length, 'change')}.
        </Text>
        <Checkbox
          label="Only those sent"
          size="xs"
          radius="sm"
          checked={onlySent}
          onChange={() => setOnlySent(!onlySent)}
        />
      </Group>
      {[...warnings, ...notes].map((text) => (
        <Notice key={text} tone={warnings.includes(text) ? 'warning' : 'plain'}>
          <Message text={text} />
        </Notice>
      ))}
      <ol className="tried">
        {shown.map((change, at) => (
          <Tried key={at} change={change} isOpen={change === sent[0]} />
        ))}
      </ol>
      {listed.length > shown.length && (
        <Button variant="default" size="xs" onClick={() => setMost(most + 5 * AT_A_TIME)}>
          Show more
        </Button>
      )}
    </Stack>
  );
}

/** One request at a time, and none is cut short: the first may be a long search, which the next ones use. */
export function Preview({ draft }: { draft: Draft }) {
  const [asked, setAsked] = useState(draft);
  const { data, error, isFetching, isPlaceholderData } = useQuery({
    queryKey: ['previewDraft', asked],
    queryFn: () => call('previewDraft', asked),
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  if (!isFetching && asked !== draft) setAsked(draft);
  return (
    <>
      <Failure error={error} />
      {data && !error && (
        <div aria-busy={isPlaceholderData}>
          <Changes answer={data} />
        </div>
      )}
      {isFetching && <Loading>Trying it on the latest changes…</Loading>}
    </>
  );
}
