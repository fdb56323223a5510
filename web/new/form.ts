// What the parts of the form share.
import type { InputOf, ResultOf } from '../api.ts';

export type Draft = InputOf<'checkDraft'>;
export type Choices = ResultOf<'draftChoices'>;

export interface Form {
  draft: Draft;
  choices: Choices;
  change(this: void, changes: Partial<Draft>): void;
  errorAt(this: void, field: string): string | undefined;
}

type KeyOf<Value> = { [Key in keyof Draft]-?: Value extends Draft[Key] ? Key : never }[keyof Draft];

export const textField = ({ draft, change, errorAt }: Form, field: KeyOf<string>) => ({
  value: draft[field] ?? '',
  error: errorAt(field),
  spellCheck: false,
  onChange: ({ target }: { target: { value: string } }) => change({ [field]: target.value }),
});

export const listField = (
  { draft, change, errorAt }: Form,
  field: 'tables' | 'changed' | 'include' | 'exclude' | 'redact' | 'hash',
) => ({
  value: draft[field] ?? [],
  error: errorAt(field),
  spellCheck: false,
  limit: 8,
  onChange: (items: string[]) => change({ [field]: items }),
});
