// One stream, between its sources and its subscriptions.
import { Group, Text, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { plural } from '../../lib/base/text.ts';
import type { Series } from '../../lib/console/history.ts';
import type { State } from '../../lib/monitor/states.ts';
import type { Overview, Stream } from '../api.ts';
import { Spark } from '../charts.tsx';
import { Empty, StateBadge, sourcePath, subscriptionPath, To } from '../parts.tsx';
import { usePages } from './pages.tsx';

const SHOWN = 8;
const ALL_MEASURES = ['rate', 'lag', 'backlog'] as const;
/** `good` and `plain` rank alike, or a busy subscription would keep changing places. */
const RANKS = { bad: 0, warning: 2, plain: 3, good: 3 };

interface NodeProps {
  overview: Overview;
  id: string;
  name: ReactNode;
  state: State;
  detail: string;
  measures: readonly (keyof Series)[];
}

const Node = ({ overview, id, name, state, detail, measures }: NodeProps) => (
  <div className="card node" data-tone={state[1]}>
    <div className="node-name">
      <Group gap="2px 8px" fz="sm">
        {name}
        <StateBadge state={state} />
      </Group>
      <Text size="xs" c="dimmed" truncate title={detail}>
        {detail}
      </Text>
    </div>
    <div className="node-charts">
      {measures.map((measure) => (
        <Spark key={measure} history={overview.history} id={id} measure={measure} />
      ))}
    </div>
  </div>
);

const Heading = ({ children, pager }: { children: string; pager?: ReactNode }) => (
  <Group className="flow-heading" justify="space-between">
    <Text size="xs" c="dimmed" fw={600} tt="uppercase">
      {children}
    </Text>
    {pager}
  </Group>
);

export function Flow({ overview, stream, filter }: { overview: Overview; stream: Stream; filter: string }) {
  const troubled = new Set(overview.problems.map(({ subject }) => subject));
  const rank = ({ name, state }: { name: string; state: State }) =>
    Math.min(RANKS[state[1]], troubled.has(`subscription/${name}`) ? 1 : Infinity);
  const wanted = overview.subscriptions
    .filter(({ streams }) => streams.includes(stream.name))
    .filter(({ name, owner = '' }) => `${name} ${owner}`.toLowerCase().includes(filter.trim().toLowerCase()));
  const sources = usePages(
    stream.sources.toSorted((a, b) => RANKS[a.state[1]] - RANKS[b.state[1]]),
    SHOWN,
    'sources',
  );
  const subscriptions = usePages(
    wanted.toSorted((a, b) => rank(a) - rank(b)),
    SHOWN,
    'subscriptions',
  );

  return (
    <section className="flow" aria-label={`Stream ${stream.name}`}>
      <Heading pager={sources.pager}>Sources</Heading>
      <ul className="flow-sources" aria-label="Sources">
        {sources.shown.map(({ name, state, position, server }) => (
          <li key={name}>
            <Node
              overview={overview}
              id={`source/${stream.name}/${name}`}
              name={<To href={sourcePath(stream.name, name)}>{name}</To>}
              state={state}
              detail={position ?? server ?? 'Not read yet'}
              measures={['rate', 'lag']}
            />
          </li>
        ))}
      </ul>
      <Heading>Stream</Heading>
      <div className="flow-stream">
        <Node
          overview={overview}
          id={`stream/${stream.name}`}
          name={
            <Title order={2} className="words">
              {stream.name}
            </Title>
          }
          state={stream.state}
          detail={stream.queueError ?? (stream.sources.length > 1 ? 'Merged by commit time' : 'One source')}
          measures={ALL_MEASURES}
        />
      </div>
      <Heading pager={subscriptions.pager}>Subscriptions</Heading>
      <ul className="flow-subscriptions" aria-label="Subscriptions">
        {subscriptions.shown.map(({ name, state, owner, target, deadLetters }) => (
          <li key={name}>
            <Node
              overview={overview}
              id={`subscription/${name}`}
              name={<To href={subscriptionPath(name)}>{name}</To>}
              state={state}
              detail={[deadLetters > 0 && plural(deadLetters, 'dead letter'), target, owner]
                .filter(Boolean)
                .join(' · ')}
              measures={ALL_MEASURES}
            />
          </li>
        ))}
        {wanted.length === 0 && (
          <li>
            <div className="card">
              <Empty>{filter ? 'No subscription matches.' : 'No subscription reads this stream.'}</Empty>
            </div>
          </li>
        )}
      </ul>
    </section>
  );
}
