import './new.css';
import { Stack } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { call, useAnswer } from '../api.ts';
import { Empty, Failure, Loading, Page, Section } from '../parts.tsx';
import { Delivery } from './delivery.tsx';
import { TeamFile } from './file.tsx';
import type { Choices, Draft, Form } from './form.ts';
import { Preview } from './preview.tsx';
import { About, Rules } from './rules.tsx';

/** It outlives a look at another page. It is not in the URL, since a webhook's address may hold a token. */
let lastDraft: Draft | undefined;

function Builder({ choices }: { choices: Choices }) {
  const [draft, setDraft] = useState<Draft>(
    lastDraft ?? { name: 'my-subscription', stream: choices.streams[0], target: 'queue' },
  );
  useEffect(() => {
    lastDraft = draft;
  }, [draft]);
  const [settled] = useDebouncedValue(draft, 250);
  const { data, error } = useQuery({
    queryKey: ['checkDraft', settled],
    queryFn: async ({ signal }) => ({ draft: settled, checked: await call('checkDraft', settled, signal) }),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const problems = data?.checked.problems ?? [];
  const form: Form = {
    draft,
    choices,
    change: (changes) => setDraft((before) => ({ ...before, ...changes })),
    errorAt: (field) => problems.find((problem) => problem.field === field)?.message,
  };
  return (
    <div className="builder">
      <Stack gap="lg">
        <About form={form} />
        <Rules form={form} />
        <Delivery form={form} />
      </Stack>
      <Stack gap="lg">
        <Failure error={error} />
        {data ? <TeamFile checked={data.checked} /> : !error && <Loading>Checking it…</Loading>}
        {data && (
          <Section title="Preview">
            {problems.length > 0 ? (
              <Empty>There is a preview once the problems are mended.</Empty>
            ) : (
              <Preview draft={data.draft} />
            )}
          </Section>
        )}
      </Stack>
    </div>
  );
}

export function NewPage() {
  const { data, error } = useAnswer('draftChoices', {});
  return (
    <Page title="New subscription" about="Say what your team needs, see what it would get, and take the YAML to git.">
      {data ? <Builder choices={data} /> : error ? <Failure error={error} /> : <Loading>Reading the config…</Loading>}
    </Page>
  );
}
