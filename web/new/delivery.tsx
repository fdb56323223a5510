// Where it goes. Each target says itself which options it has.
import { NativeSelect, SimpleGrid, Stack, TextInput } from '@mantine/core';
import { Section } from '../parts.tsx';
import { type Choices, type Draft, type Form, textField } from './form.ts';
import { SecretName } from './secret.tsx';

type Option = Choices['targets'][number]['options'][number];

function OptionField({ form: { draft, change, errorAt }, option }: { form: Form; option: Option }) {
  const { key, description, isNeeded, isSecret, choices } = option;
  const shared = { label: key, description, required: isNeeded, error: errorAt(`target.${key}`) };
  if (isSecret) {
    const onChange = (name: object) => change({ secrets: { ...draft.secrets, [key]: name } });
    return <SecretName {...shared} value={draft.secrets?.[key]} onChange={onChange} />;
  }
  const field = {
    ...shared,
    value: draft.options?.[key] ?? '',
    onChange: ({ target }: { target: { value: string } }) =>
      change({ options: { ...draft.options, [key]: target.value } }),
  };
  return choices ? (
    <NativeSelect {...field} data={[{ value: '', label: 'Default' }, ...choices]} />
  ) : (
    <TextInput {...field} autoComplete="off" spellCheck={false} />
  );
}

export function Delivery({ form }: { form: Form }) {
  const { draft, choices, change, errorAt } = form;
  const { kind, description, options } = choices.targets.find((each) => each.kind === draft.target)!;
  const fields = (shown: Option[]) =>
    shown.map((option) => <OptionField key={option.key} form={form} option={option} />);
  const isMain = ({ key, isNeeded }: Option) => isNeeded || key === 'password';
  const more = options.filter((option) => !isMain(option));
  return (
    <Section title="Delivery">
      <Stack gap="sm">
        <NativeSelect
          label="Target"
          description={description}
          data={choices.targets.map((each) => each.kind)}
          value={kind}
          error={errorAt('target')}
          onChange={({ target }) => change({ target: target.value as Draft['target'], options: {}, secrets: {} })}
        />
        {fields(options.filter(isMain))}
        {more.length > 0 && (
          <details key={kind} className="fold">
            <summary>More options of {kind}</summary>
            <Stack gap="sm">{fields(more)}</Stack>
          </details>
        )}
        <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
          <NativeSelect
            label="Format"
            description="How events are spelt."
            data={choices.formats.map((label) => ({ label, value: label === 'rowfan' ? '' : label }))}
            {...textField(form, 'format')}
          />
          <TextInput
            label="Concurrency"
            description="Ordered groups. 1 keeps the whole order."
            placeholder="1"
            inputMode="numeric"
            {...textField(form, 'concurrency')}
          />
        </SimpleGrid>
      </Stack>
    </Section>
  );
}
