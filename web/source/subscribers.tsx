// The subscriptions of a stream, with those in trouble first.
import { Button, Stack, TextInput } from '@mantine/core';
import { useState } from 'react';
import { useSearchParams } from 'wouter';
import { plural } from '../../lib/base/text.ts';
import type { Subscription } from '../api.ts';
import { Empty, Section, StateBadge, subscriptionPath, To } from '../parts.tsx';

const FEW = 24;

/** Those that are well go between two states all the time, and must keep their places. */
const urgency = ({ state: [, tone] }: Subscription) => ['warning', 'bad'].indexOf(tone);

export function Subscribers({ all }: { all: Subscription[] }) {
  const [search, setSearch] = useSearchParams();
  const [showsAll, setShowsAll] = useState(false);
  const typed = search.get('find') ?? '';
  const found = all
    .filter(({ name, owner = '' }) => `${name} ${owner}`.toLowerCase().includes(typed.trim().toLowerCase()))
    .sort((a, b) => urgency(b) - urgency(a) || a.name.localeCompare(b.name, 'en', { numeric: true }));
  const shown = showsAll ? found : found.slice(0, FEW);
  const filter = (
    <TextInput
      type="search"
      size="xs"
      aria-label="Find a subscription"
      placeholder="Name or owner"
      value={typed}
      onChange={({ target: { value } }) => setSearch(value ? { find: value } : {}, { replace: true })}
    />
  );
  return (
    <Section title="Subscriptions" actions={all.length > 0 && filter}>
      <Stack gap="sm">
        {found.length === 0 ? (
          <Empty>{all.length > 0 ? 'No subscription matches.' : 'No subscription takes this stream.'}</Empty>
        ) : (
          <ul className="name-grid">
            {shown.map(({ name, state }) => (
              <li key={name}>
                <To href={subscriptionPath(name)}>{name}</To>
                <StateBadge state={state} />
              </li>
            ))}
          </ul>
        )}
        {found.length > FEW && (
          <Button variant="default" size="xs" w="fit-content" onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? 'Show fewer' : `Show all ${plural(found.length, 'subscription')}`}
          </Button>
        )}
      </Stack>
    </Section>
  );
}
