import './live.css';
import { TextInput } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { useSearchParams } from 'wouter';
import { Page } from '../parts.tsx';
import { Feed } from './feed.tsx';

export function LivePage() {
  const [search, setSearch] = useSearchParams();
  const typed = search.get('table') ?? '';
  const [table] = useDebouncedValue(typed.trim(), 500);
  return (
    <Page
      title="Live"
      about="Changes to the tables that some subscription takes, from now on. Sensitive columns are left out."
    >
      <TextInput
        label="Table"
        description="A name, or a glob such as shop_*.orders"
        placeholder="Every table"
        maw={360}
        spellCheck={false}
        value={typed}
        onChange={({ target: { value } }) => setSearch(value ? { table: value } : {}, { replace: true })}
      />
      <Feed key={table} table={table} />
    </Page>
  );
}
