import { Button, TextInput } from '@mantine/core';
import { useState } from 'react';
import { useSearchParams } from 'wouter';
import { plural } from '../../lib/base/text.ts';
import { Change } from '../change.tsx';
import { Section } from '../parts.tsx';
import { Outcomes } from './outcomes.tsx';
import type { Found } from './use-trace.ts';

const AT_A_TIME = 20;

const newestFirst = ({ event: a }: Found, { event: b }: Found) => (a.time + a.sequence < b.time + b.sequence ? 1 : -1);

export function Timeline({ found }: { found: Found[] }) {
  const [search, setSearch] = useSearchParams();
  const [most, setMost] = useState(AT_A_TIME);
  const filter = search.get('subscription') ?? '';

  function setFilter(text: string): void {
    const next = new URLSearchParams(search);
    if (text) next.set('subscription', text);
    else next.delete('subscription');
    setSearch(next, { replace: true });
  }

  return (
    <Section
      title="Changes, newest first"
      actions={
        <TextInput
          size="xs"
          aria-label="Find a subscription"
          placeholder="Find a subscription"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      }
    >
      <ol className="timeline">
        {found
          .toSorted(newestFirst)
          .slice(0, most)
          .map((each) => (
            <li key={each.event.id}>
              <Change event={each.event} />
              <Outcomes found={each} filter={filter.trim()} />
            </li>
          ))}
      </ol>
      {found.length > most && (
        <Button variant="default" mt="md" onClick={() => setMost(most + AT_A_TIME)}>
          Show older ({plural(found.length - most, 'change')})
        </Button>
      )}
    </Section>
  );
}
