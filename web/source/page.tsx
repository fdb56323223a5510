import { Button, Stack, Text } from '@mantine/core';
import { Link } from 'wouter';
import { useOverview } from '../api.ts';
import { Chart } from '../charts.tsx';
import { Problems, Unknown } from '../details.tsx';
import { JobList } from '../jobs.tsx';
import { Empty, Page, Section, StateBadge, subscriptionPath, To } from '../parts.tsx';
import { Reading } from './reading.tsx';
import { StreamFacts, StreamRules } from './stream.tsx';
import { Subscribers } from './subscribers.tsx';

export function SourcePage({ stream: streamName, name }: { stream: string; name: string }) {
  const { time, history, ...overview } = useOverview();
  const stream = overview.streams.find((each) => each.name === streamName);
  const source = stream?.sources.find((each) => each.name === name);
  if (!stream || !source) return <Unknown kind="source" name={`${streamName}/${name}`} />;
  const jobs = overview.jobs.filter((job) => job.stream === streamName && !job.hasEnded);
  return (
    <Page
      title={name}
      beside={<StateBadge state={source.state} />}
      about={`A source of the stream ${streamName}.`}
      actions={
        <Button component={Link} href="/live" variant="default">
          Watch live changes
        </Button>
      }
    >
      <Problems subject={`stream/${streamName}`} lead={`Stream ${streamName}`} />
      <div className="measures">
        {(['rate', 'lag'] as const).map((measure) => (
          <Chart key={measure} history={history} id={`source/${streamName}/${name}`} measure={measure} />
        ))}
      </div>
      <div className="halves">
        <Stack>
          <Reading stream={stream} source={source} now={time} />
          <Section title="Jobs">
            {jobs.length > 0 ? (
              <JobList
                jobs={jobs}
                now={time}
                beside={({ subscription }) => (
                  <Text size="sm">
                    For <To href={subscriptionPath(subscription)}>{subscription}</To>
                  </Text>
                )}
              />
            ) : (
              <Empty>No backfill, verify or replay is reading from this stream.</Empty>
            )}
          </Section>
        </Stack>
        <Stack>
          <StreamFacts stream={stream} source={name} now={time} />
          {stream.inConfig && <StreamRules stream={streamName} />}
        </Stack>
      </div>
      <Subscribers all={overview.subscriptions.filter(({ streams }) => streams.includes(streamName))} />
    </Page>
  );
}
