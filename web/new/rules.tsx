// Who it is for, and which changes and columns it gets.
import { Checkbox, Group, NativeSelect, SimpleGrid, Stack, TagsInput, Textarea, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { call } from '../api.ts';
import { Section } from '../parts.tsx';
import { type Form, listField, textField } from './form.ts';
import { SecretName } from './secret.tsx';

const USUAL_OPS = ['insert', 'update', 'delete', 'truncate'];
const OPS = [...USUAL_OPS, 'ddl', 'begin', 'commit'];

export const About = ({ form }: { form: Form }) => (
  <Section title="About it">
    <Stack gap="sm">
      <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
        <TextInput label="Name" placeholder="billing" required {...textField(form, 'name')} />
        <TextInput label="Owner" placeholder="Who answers for it" {...textField(form, 'owner')} />
      </SimpleGrid>
      <TextInput label="Description" placeholder="What it is for" {...textField(form, 'description')} />
    </Stack>
  </Section>
);

/** Without suggestions the form still works, and the preview says why the search failed. */
function useSuggestions({ stream = '', tables = [] }: Form['draft']) {
  const { data = [] } = useQuery({
    queryKey: ['recentTables', stream],
    queryFn: ({ signal }) => call('recentTables', { stream }, signal),
    staleTime: Number.POSITIVE_INFINITY,
  });
  const named = data.filter(({ name }) => tables.includes(name));
  return {
    tables: data.map(({ name }) => name),
    columns: [...new Set((named.length > 0 ? named : data).flatMap(({ columns }) => columns))],
  };
}

export function Rules({ form }: { form: Form }) {
  const { draft, choices, change, errorAt } = form;
  const { tables, columns } = useSuggestions(draft);
  function setOps(chosen: string[]): void {
    const ops = OPS.filter((op) => chosen.includes(op));
    change({ ops: ops.join() === USUAL_OPS.join() ? undefined : ops });
  }
  return (
    <>
      <Section title="Which changes">
        <Stack gap="sm">
          <NativeSelect label="Stream" data={choices.streams} {...textField(form, 'stream')} />
          <TagsInput
            label="Tables"
            description="Names or globs, each ended with Enter. With none, it takes every table."
            data={tables}
            {...listField(form, 'tables')}
          />
          <Checkbox.Group label="Ops" value={draft.ops ?? USUAL_OPS} error={errorAt('ops')} onChange={setOps}>
            <Group gap="sm" my={6}>
              {OPS.map((op) => (
                <Checkbox key={op} value={op} label={op} radius="sm" />
              ))}
            </Group>
          </Checkbox.Group>
          <Textarea
            label="Where"
            description="A condition on the row, in MySQL's syntax."
            placeholder="status = 'paid' AND total > 100"
            rows={2}
            resize="vertical"
            {...textField(form, 'where')}
          />
          <Checkbox
            label="Mirror"
            description="A row that enters the condition arrives as an insert, and one that leaves it as a delete."
            radius="sm"
            checked={draft.mirror ?? false}
            error={errorAt('mirror')}
            onChange={({ target }) => change({ mirror: target.checked })}
          />
          <TagsInput
            label="Changed"
            description="An update passes only if one of these columns changed."
            data={columns}
            {...listField(form, 'changed')}
          />
        </Stack>
      </Section>
      <Section title="Which columns">
        <Stack gap="sm">
          <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
            <TagsInput
              label="Include"
              description="Only these are sent."
              data={columns}
              {...listField(form, 'include')}
            />
            <TagsInput
              label="Exclude"
              description="All but these are sent."
              data={columns}
              {...listField(form, 'exclude')}
            />
            <TagsInput label="Redact" description="Sent as [redacted]." data={columns} {...listField(form, 'redact')} />
            <TagsInput label="Hash" description="Sent as a keyed hash." data={columns} {...listField(form, 'hash')} />
          </SimpleGrid>
          {!!draft.hash?.length && (
            <SecretName
              label="Hash key"
              description="Where the key of the hashes is kept."
              required
              error={errorAt('hashKey')}
              value={draft.hashKey}
              onChange={(hashKey) => change({ hashKey })}
            />
          )}
        </Stack>
      </Section>
    </>
  );
}
