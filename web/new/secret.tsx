import { Input, SimpleGrid, TextInput } from '@mantine/core';
import type { SecretRef } from '../../lib/base/secrets.ts';

interface Props {
  label: string;
  description: string;
  required: boolean;
  error: string | undefined;
  value: SecretRef | undefined;
  onChange(this: void, value: SecretRef): void;
}

/** Asks where a secret is kept, and never for the secret. */
export const SecretName = ({ label, description, value = {}, onChange, ...rest }: Props) => (
  <Input.Wrapper
    label={label}
    labelElement="div"
    description={`${description} Give its name, never its value.`}
    {...rest}
  >
    <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="xs" my={5}>
      {(
        [
          ['env', 'Environment variable'],
          ['secretsManager', 'Name in Secrets Manager'],
        ] as const
      ).map(([key, words]) => (
        <TextInput
          key={key}
          aria-label={`${label}: ${words}`}
          placeholder={words}
          autoComplete="off"
          spellCheck={false}
          value={value[key] ?? ''}
          onChange={({ target }) => onChange({ ...value, [key]: target.value })}
        />
      ))}
    </SimpleGrid>
  </Input.Wrapper>
);
