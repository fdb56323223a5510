import './overview.css';
import { TextInput } from '@mantine/core';
import { Search } from 'lucide-react';
import { useSearchParams } from 'wouter';
import { plural } from '../../lib/base/text.ts';
import { useOverview } from '../api.ts';
import { Page, StateBadge } from '../parts.tsx';
import { Flow } from './flow.tsx';
import { Problems } from './problems.tsx';

export function OverviewPage() {
  const overview = useOverview();
  const { problems, streams, subscriptions } = overview;
  const [params, setParams] = useSearchParams();
  const filter = params.get('find') ?? '';
  const sizes = [
    plural(streams.flatMap(({ sources }) => sources).length, 'source'),
    plural(streams.length, 'stream'),
    plural(subscriptions.length, 'subscription'),
  ];
  return (
    <Page
      title="Overview"
      beside={
        <StateBadge state={problems.length > 0 ? [plural(problems.length, 'problem'), 'bad'] : ['healthy', 'good']} />
      }
      about={sizes.join(' · ')}
      actions={
        <TextInput
          type="search"
          aria-label="Find a subscription"
          placeholder="Find a subscription or owner"
          leftSection={<Search size={15} />}
          w={270}
          value={filter}
          onChange={({ target }) => setParams(target.value ? { find: target.value } : {}, { replace: true })}
        />
      }
    >
      {problems.length > 0 && <Problems overview={overview} />}
      {streams.map((stream) => (
        <Flow key={stream.name} overview={overview} stream={stream} filter={filter} />
      ))}
    </Page>
  );
}
