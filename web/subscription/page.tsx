import { Group, Stack } from '@mantine/core';
import { Pause, Play } from 'lucide-react';
import { type Job, type Stream, type Subscription, useOverview, useReadOnly } from '../api.ts';
import { Chart } from '../charts.tsx';
import { backlogText, Problems, Unknown } from '../details.tsx';
import { ago } from '../format.ts';
import { JobList } from '../jobs.tsx';
import { Empty, Facts, Notice, Page, Section, StateBadge, sourcePath, To } from '../parts.tsx';
import { ActButton, Acting, READ_ONLY } from './acting.tsx';
import { cancelling, setPaused } from './acts.ts';
import { Copy } from './copy.tsx';
import { Groups } from './groups.tsx';
import { Letters } from './letters.tsx';
import { Rules } from './rules.tsx';

interface Props {
  subscription: Subscription;
  /** Its own. */
  streams: Stream[];
}

function Actions({ subscription: { name, paused, isCopy }, streams }: Props) {
  const sources = streams.flatMap((stream) => stream.sources.filter(({ inConfig }) => inConfig));
  const form = { subscription: name, sources: [...new Set(sources.map((source) => source.name))] };
  const Icon = paused ? Play : Pause;
  return (
    <>
      <ActButton
        size="sm"
        variant={paused ? 'filled' : 'default'}
        leftSection={<Icon size={14} />}
        step={{ act: () => setPaused(name, !paused) }}
      >
        {paused ? 'Resume' : 'Pause'}
      </ActButton>
      <ActButton size="sm" step={{ form: { ...form, kind: 'backfill' } }}>
        Backfill
      </ActButton>
      {isCopy && (
        <ActButton size="sm" step={{ form: { ...form, kind: 'verify' } }}>
          Verify
        </ActButton>
      )}
    </>
  );
}

function Delivery({ subscription, streams, now }: Props & { now: number }) {
  const { owner, deliveredUpTo, finished, outbox, queue } = subscription;
  const links = streams.flatMap((stream) =>
    stream.sources.map(({ name }) => (
      <To key={`${stream.name}/${name}`} href={sourcePath(stream.name, name)}>
        {stream.name}/{name}
      </To>
    )),
  );
  return (
    <Section title="Delivery">
      <Facts
        facts={[
          ['Owner', owner],
          [
            'Sources',
            <Group key="sources" gap="0 12px">
              {links}
            </Group>,
          ],
          ['Last delivered', deliveredUpTo ? `A change committed ${ago(deliveredUpTo, now)}` : 'No live change yet'],
          ['Changes', `${finished.toLocaleString('en-US')} delivered or set aside`],
          ['Outbox', backlogText(outbox, now)],
          ['Its queue', queue && backlogText(queue, now)],
        ]}
      />
    </Section>
  );
}

const cancelButton = ({ subscription, kind, id, state, verdict }: Job) =>
  (state === 'pending' || state === 'running') &&
  !verdict && (
    <ActButton step={{ risk: cancelling(subscription, kind) }} aria-label={`Cancel ${id}`}>
      Cancel
    </ActButton>
  );

export function SubscriptionPage({ name }: { name: string }) {
  const { time, history, ...overview } = useOverview();
  const readOnly = useReadOnly();
  const subscription = overview.subscriptions.find((each) => each.name === name);
  if (!subscription) return <Unknown kind="subscription" name={name} />;
  const streams = overview.streams.filter((stream) => subscription.streams.includes(stream.name));
  const jobs = overview.jobs.filter((job) => job.subscription === name);
  return (
    <Acting>
      <Page
        title={name}
        beside={<StateBadge state={subscription.state} />}
        about={subscription.description ?? `A subscription that delivers to ${subscription.target}.`}
        actions={<Actions subscription={subscription} streams={streams} />}
      >
        {readOnly && <Notice tone="plain">{READ_ONLY}</Notice>}
        <Problems subject={`subscription/${name}`} />
        {streams.map((stream) => (
          <Problems key={stream.name} subject={`stream/${stream.name}`} lead={`Stream ${stream.name}`} />
        ))}
        <div className="measures">
          {(['rate', 'lag', 'backlog'] as const).map((measure) => (
            <Chart key={measure} history={history} id={`subscription/${name}`} measure={measure} />
          ))}
        </div>
        <div className="halves">
          <Stack>
            <Delivery subscription={subscription} streams={streams} now={time} />
            <Groups subscription={subscription} now={time} />
            <Letters subscription={subscription} />
            {subscription.copy && <Copy copy={subscription.copy} now={time} />}
            <Section title="Jobs">
              {jobs.length > 0 ? (
                <JobList jobs={jobs} now={time} beside={cancelButton} />
              ) : (
                <Empty>No backfill, verify or replay has run lately.</Empty>
              )}
            </Section>
          </Stack>
          <Stack>
            <Rules subscription={name} />
          </Stack>
        </div>
      </Page>
    </Acting>
  );
}
