// The rules in force and the target, as the config spells them.
import { Text, Title } from '@mantine/core';
import { useAnswer, useOverview } from '../api.ts';
import { Settings } from '../details.tsx';
import { Empty, Failure, Loading, Section } from '../parts.tsx';

export function Rules({ subscription }: { subscription: string }) {
  const { data, error } = useAnswer('subscriptionSettings', { subscription }, 5 * useOverview().every);
  if (!data)
    return (
      <Section title="Rules">{error ? <Failure error={error} /> : <Loading>Reading the config…</Loading>}</Section>
    );
  return (
    <>
      <Section title="Rules">
        <Text size="sm" c="dimmed" mb="sm" className="words">
          From {data.file ?? 'the main config'}, with defaults filled in.
        </Text>
        <Settings settings={data.rules} />
        <Title order={3} mt="md" mb="xs">
          Sensitive columns hidden from it
        </Title>
        {data.hidden.length > 0 ? <Settings settings={data.hidden} /> : <Empty>None.</Empty>}
      </Section>
      <Section title="Target">
        <Settings settings={data.target} />
      </Section>
    </>
  );
}
