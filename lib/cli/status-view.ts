// A status, laid out for a terminal.

import { DAY, durationText } from '../base/durations.ts';
import { plural } from '../base/text.ts';
import { isBeingRead, staleNames } from '../monitor/copy-problems.ts';
import type { Problem } from '../monitor/problems.ts';
import {
  type Backlog,
  isFailing,
  type SourceReport,
  type StreamReport,
  type SubscriptionReport,
} from '../monitor/reports.ts';
import { deliveryState, type State, streamState, type Tone } from '../monitor/states.ts';
import { describeJob, hasEnded, type JobStatus } from '../operate/jobs.ts';
import type { Status } from '../operate/status.ts';
import { startText } from '../operate/wording.ts';
import { paint, paragraph, type Style, table } from './screen.ts';

const indented = (lines: string[]) => lines.map((line) => `  ${line}`);
const oneLine = (text: string) => text.replace(/\s+/g, ' ').trim();
const ago = (time: number, now: number) => `${now - time < 1000 ? '<1s' : durationText(now - time)} ago`;

function backlogText({ messages, oldestSentAt }: Backlog, now: number): string {
  const oldest = messages > 0 && oldestSentAt !== undefined ? `, oldest ${durationText(now - oldestSentAt)}` : '';
  return `${messages.toLocaleString('en-US')}${oldest}`;
}

const STYLES: Record<Tone, Style | undefined> = { good: 'green', plain: undefined, warning: 'yellow', bad: 'red' };
const painted = ([words, tone]: State) => paint(words, STYLES[tone]);

/** The source or the stage that the stream waits for. */
function holdUp({ reader, stopped, queueError, waitingFor }: StreamReport): string | undefined {
  if (stopped) return stopped.source && `held up by ${stopped.source}`;
  if (reader !== 'running') return undefined;
  if (queueError) return 'held up by the ingest queue';
  return waitingFor.length > 0 ? `the merge waits for ${waitingFor.join(', ')}` : undefined;
}

function headroomText({ headroom, retention, oldestBinlog }: SourceReport): string {
  if (retention === null) return 'unlimited';
  if (retention === undefined && oldestBinlog !== undefined) return 'unknown';
  if (headroom === undefined) return retention === 0 ? paint('none', 'red') : '';
  return headroom > 0 ? durationText(headroom) : paint('none', 'red');
}

function sourceRow({ reader, stopped }: StreamReport, source: SourceReport): string[] {
  const { name, inConfig, position, start, connected, cutOff, lag, server, version } = source;
  const trouble = connected === false ? 'unreachable' : cutOff?.length ? 'cut off' : undefined;
  const lagText = trouble ? paint(trouble, 'red') : lag === undefined ? '' : durationText(lag);
  return [
    paint(name, inConfig && stopped?.source !== name ? undefined : 'red'),
    paint(position ?? (start ? `starts at ${startText(start)}` : '')),
    // What a reader last saw is not the lag now.
    reader === 'running' && !stopped ? lagText : '',
    headroomText(source),
    `${paint(server ?? '')}${version ? ` ${paint(version, 'dim')}` : ''}`,
  ];
}

function streamLines(stream: StreamReport, now: number): string[] {
  const { name, holder, savedAt, ingest, sources } = stream;
  const facts = [
    holder && `lease on ${holder}`,
    savedAt && `saved ${ago(savedAt, now)}`,
    holdUp(stream),
    ingest.messages > 0 && `waiting for route: ${backlogText(ingest, now)}`,
  ].filter(Boolean);
  const rows = sources.map((source) => sourceRow(stream, source));
  return [
    `${paint(`Stream ${name}`, 'bold')}  ${painted(streamState(stream))}  ${paint(facts.join(' · '), 'dim')}`.trimEnd(),
    ...indented(table(['SOURCE', 'POSITION', 'LAG', 'HEADROOM', 'SERVER'], rows)),
    ...sources.flatMap(({ name: source, lastError }) =>
      lastError
        ? paragraph(`Last error of ${source}, ${ago(lastError.at, now)}: ${lastError.message}`, '  ', 'dim')
        : [],
    ),
    '',
  ];
}

function staleLines({ name, copy }: SubscriptionReport, jobs: JobStatus[]): string[] {
  const [first] = copy?.stale ?? [];
  if (!copy || !first) return [];
  const own = jobs.filter(({ subscription }) => subscription === name);
  const state = isBeingRead(first, own) ? 'is being read again' : 'has yet to be read again';
  return paragraph(`${name} is stale in ${staleNames(copy.stale)}, which ${state}. ${first.reason}`, '  ', 'yellow');
}

function subscriptionLines({ subscriptions, streams, jobs, time: now }: Status): string[] {
  const rows = subscriptions.map((subscription) => {
    const { name, deliveredUpTo, outbox, queue, deadLetters, owner = '' } = subscription;
    return [
      paint(name),
      painted(deliveryState(subscription, streams)),
      deliveredUpTo === undefined ? '' : ago(deliveredUpTo, now),
      backlogText(outbox, now),
      queue ? backlogText(queue, now) : '',
      deadLetters > 0 ? paint(deadLetters.toLocaleString('en-US'), 'red') : '0',
      paint(oneLine(owner)),
    ];
  });
  const past = subscriptions.filter((each) => !isFailing(each) && !each.pauseReason);
  return [
    paint('Subscriptions', 'bold'),
    ...indented(table(['NAME', 'STATE', 'LAST COMMIT SENT', 'BACKLOG', 'IN ITS QUEUE', 'DEAD LETTERS', 'OWNER'], rows)),
    ...subscriptions.flatMap(({ name, description }) =>
      description ? paragraph(`${name}: ${oneLine(description)}`, '  ', 'dim') : [],
    ),
    ...subscriptions.flatMap((each) => staleLines(each, jobs)),
    ...past.flatMap(({ name, lastError }) =>
      lastError
        ? paragraph(`Last error of ${name}, ${ago(lastError.lastAt, now)}: ${lastError.error}`, '  ', 'dim')
        : [],
    ),
    '',
  ];
}

function jobLines({ jobs, streams, time: now }: Status): string[] {
  const shown = jobs.filter(({ endedAt = now }) => now - endedAt < DAY);
  const styleOf = (job: JobStatus) => (job.state === 'failed' ? 'red' : hasEnded(job) ? 'dim' : undefined);
  const rows = shown.map((job) => [
    paint(job.id),
    paint(job.subscription),
    streams.length > 1 ? paint(job.stream) : '',
    ago(job.submittedAt, now),
    // Its error is too long for a cell, and is among the problems.
    paint(job.state === 'failed' ? 'failed' : describeJob({ ...job, error: undefined }), styleOf(job)),
  ]);
  if (rows.length === 0) return [];
  return [
    paint('Jobs', 'bold'),
    ...indented(table(['ID', 'SUBSCRIPTION', 'STREAM', 'SUBMITTED', 'PROGRESS'], rows)),
    ...shown.flatMap(({ id, reason }) =>
      reason ? paragraph(`${id}: The copy asked to have tables read again. ${reason}`, '  ', 'dim') : [],
    ),
    '',
  ];
}

function verdictLines({ streams }: Status, problems: Problem[]): string[] {
  if (problems.length === 0) {
    const idle = streams.filter(({ reader }) => reader === 'idle').map(({ name }) => name);
    return [
      paint('Healthy.', 'green') + (idle.length > 0 ? paint(` Nothing is reading ${idle.join(', ')} just now.`) : ''),
    ];
  }
  return [
    paint(`Unhealthy: ${plural(problems.length, 'problem')}.`, 'red'),
    ...problems.flatMap(({ subject, message }, i) => [
      ...(subject === problems[i - 1]?.subject ? [] : [`  ${paint(subject.replace('/', ' '), 'bold')}`]),
      ...paragraph(String(message), '    '),
    ]),
  ];
}

export const statusLines = (status: Status, problems: Problem[]): string[] => [
  ...status.streams.flatMap((stream) => streamLines(stream, status.time)),
  ...subscriptionLines(status),
  ...jobLines(status),
  ...verdictLines(status, problems),
];
