// The team's file that the form stands for, and what to do with it.
import { Stack, Text } from '@mantine/core';
import { plural } from '../../lib/base/text.ts';
import type { ResultOf } from '../api.ts';
import { Message, Notice, Section } from '../parts.tsx';
import { Copy } from '../trace/copy.tsx';

const NEXT_STEPS = [
  'Run "rowfan check", which also holds it against the real tables.',
  'Commit it, and have it reviewed and deployed as any other change to the config.',
  'It gets changes from then on. For the rows that exist already, start a backfill.',
];

export function TeamFile({ checked: { file, yaml, problems, undeployable } }: { checked: ResultOf<'checkDraft'> }) {
  return (
    <Section title="YAML" actions={<Copy text={yaml}>Copy the YAML</Copy>}>
      <Stack gap="sm">
        <pre className="listing words mono">{yaml}</pre>
        <Notice tone={problems.length > 0 ? 'warning' : 'good'} role="status">
          {problems.length > 0
            ? `Not ready: ${plural(problems.length, 'problem')}.`
            : 'It passes the checks of the config.'}
          {problems.length > 0 && (
            <ul className="points">
              {problems.map(({ field, message }, at) => (
                <li key={at}>
                  <strong>{field.replace(/^target\./, '')}</strong>: <Message text={message} />
                </li>
              ))}
            </ul>
          )}
        </Notice>
        {undeployable.length > 0 && (
          <Notice tone="plain">
            It can run locally, and cannot be deployed to AWS as it is.
            <ul className="points">
              {undeployable.map((reason, at) => (
                <li key={at} className="words">
                  {reason}
                </li>
              ))}
            </ul>
          </Notice>
        )}
        <Text size="sm" component="div">
          The config stays in git: the console saves nothing.
          <ol className="points">
            <li className="words">
              Save this as <code>{file}</code>, beside the main file.
            </li>
            {NEXT_STEPS.map((step) => (
              <li key={step}>
                <Message text={step} />
              </li>
            ))}
          </ol>
        </Text>
      </Stack>
    </Section>
  );
}
