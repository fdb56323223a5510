import './trace.css';
import { useMemo, useState } from 'react';
import { useLocation, useSearchParams } from 'wouter';
import { Empty, Page, To } from '../parts.tsx';
import { formIn, type TraceForm, tracePath } from './address.ts';
import { QueryForm } from './form.tsx';
import { Results } from './results.tsx';

export function TracePage() {
  const [search] = useSearchParams();
  const [, navigate] = useLocation();
  const [repeats, setRepeats] = useState(0);
  // The rest of the URL may change without a new search.
  const asked = JSON.stringify(formIn(search));
  const form = useMemo(() => JSON.parse(asked) as TraceForm, [asked]);

  function submit(next: TraceForm): void {
    if (tracePath(next) === tracePath(form)) setRepeats(repeats + 1);
    else navigate(tracePath(next));
  }

  return (
    <Page
      title="Trace"
      about="Where is my row? Each change to it on every source, and what became of that in each subscription."
    >
      <QueryForm given={form} onSubmit={submit} />
      {form.table && form.key.length > 0 ? (
        <Results key={`${repeats} ${asked}`} form={form} />
      ) : (
        <Empty>
          Name a row, or choose a change in the <To href="/live">live view</To>. A search does not hold up deliveries,
          and shows no sensitive value.
        </Empty>
      )}
    </Page>
  );
}
