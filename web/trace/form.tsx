import { ActionIcon, Button, TextInput } from '@mantine/core';
import { Plus, Search, X } from 'lucide-react';
import { type SyntheticEvent, useState } from 'react';
import type { TraceForm } from './address.ts';

export function QueryForm({ given, onSubmit }: { given: TraceForm; onSubmit(this: void, form: TraceForm): void }) {
  const [form, setForm] = useState(given);
  // The form stays, and keeps the focus, when the URL changes under it.
  const [shown, setShown] = useState(given);
  if (shown !== given) {
    setShown(given);
    setForm(given);
  }
  const { table, since } = form;
  const key = form.key.length > 0 ? form.key : [''];
  const change = (changes: Partial<TraceForm>) => setForm({ ...form, ...changes });

  function submit(event: SyntheticEvent): void {
    event.preventDefault();
    onSubmit({ table: table.trim(), key: key.filter(Boolean), since: since.trim() });
  }

  return (
    <form className="card trace-form" aria-label="The row to trace" onSubmit={submit}>
      <TextInput
        label="Table"
        description="A name, or a glob such as shop_*.orders"
        placeholder="shop.orders"
        required
        withAsterisk={false}
        spellCheck={false}
        value={table}
        onChange={({ target }) => change({ table: target.value })}
      />
      <div className="trace-key">
        {key.map((part, at) => (
          <TextInput
            key={at}
            label={at === 0 && 'Key'}
            description={at === 0 && 'A column and its value'}
            aria-label={at === 0 ? undefined : `Column ${at + 1}`}
            placeholder={at === 0 ? 'id=42' : 'line=1'}
            required={at === 0}
            withAsterisk={false}
            spellCheck={false}
            value={part}
            onChange={({ target }) => change({ key: key.with(at, target.value) })}
            rightSection={
              <ActionIcon
                variant="default"
                aria-label={at === 0 ? 'Add a column' : `Remove column ${at + 1}`}
                title={at === 0 ? 'Add a column' : 'Remove this column'}
                onClick={() => change({ key: at === 0 ? [...key, ''] : key.toSpliced(at, 1) })}
              >
                {at === 0 ? <Plus size={14} /> : <X size={14} />}
              </ActionIcon>
            }
          />
        ))}
      </div>
      <TextInput
        label="Since"
        description="An age, or a time with its zone"
        placeholder="1h"
        spellCheck={false}
        value={since}
        onChange={({ target }) => change({ since: target.value })}
      />
      <Button type="submit" leftSection={<Search size={16} />}>
        Trace
      </Button>
    </form>
  );
}
