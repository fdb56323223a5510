// Orders a backfill, or a verify of a copy.
import { Button, Checkbox, Group, Modal, NativeSelect, Stack, Text, TextInput } from '@mantine/core';
import { Failure } from '../parts.tsx';
import { type DialogProps, submit } from './acts.ts';

export interface JobFormProps {
  subscription: string;
  kind: 'backfill' | 'verify';
  sources: string[];
}

const ABOUT = {
  backfill: "Sends its tables' existing rows, as read events, while live changes go on.",
  verify: 'Compares the copy with its sources, while both are being written.',
};

function wishOf(form: HTMLFormElement) {
  const fields = new FormData(form);
  const text = (name: string) => (fields.get(name) as string | null)?.trim() || undefined;
  const [source, rate] = [text('source'), text('rate')];
  return {
    tables: text('tables')
      ?.split(/\s*,\s*/)
      .filter(Boolean),
    sources: source === undefined ? undefined : [source],
    where: text('where'),
    rate: rate === undefined ? undefined : Number(rate),
    repair: fields.has('repair') || undefined,
  };
}

export function JobForm({ subscription, kind, sources, run, isRunning, error, close }: JobFormProps & DialogProps) {
  const title = `${kind === 'verify' ? 'Verify' : 'Backfill'} ${subscription}`;
  return (
    <Modal opened onClose={close} title={<strong className="words">{title}</strong>}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const wish = wishOf(event.currentTarget);
          run(() => submit({ subscription, kind, ...wish }));
        }}
      >
        <Stack gap="sm">
          <Text size="sm">{ABOUT[kind]}</Text>
          <TextInput
            name="tables"
            label="Tables"
            description="Globs on database.table, with commas between."
            placeholder="All of its tables"
            data-autofocus
          />
          {kind === 'backfill' && (
            <>
              <NativeSelect name="source" label="Source" data={[{ value: '', label: 'All sources' }, ...sources]} />
              <TextInput
                name="where"
                label="Where"
                description="A condition in SQL, such as id BETWEEN 100 AND 200."
                placeholder="Every row"
              />
            </>
          )}
          <TextInput name="rate" type="number" min={1} label="Rate" description="The most rows to read in a second." />
          {kind === 'verify' && <Checkbox name="repair" label="Repair the rows that differ" />}
          <Failure error={error} />
          <Group justify="flex-end" gap="xs" mt="xs">
            <Button variant="default" onClick={close}>
              Go back
            </Button>
            <Button type="submit" loading={isRunning}>
              Start {kind}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}
