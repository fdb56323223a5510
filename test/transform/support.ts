import { onTestFinished } from 'vitest';
import { compile } from '../../lib/transform/compile.ts';
import { openTransform } from '../../lib/transform/transform.ts';
import { subscriptionWith } from '../deliver/harness.ts';
import { workspace } from '../support/cli.ts';
import { testRuntime } from '../support/runtime.ts';

/** `code` is t.ts. The transform is closed when the test ends. */
export async function transformOf(
  code: string,
  { files = {}, timeout = 30_000, env = [], secrets = {}, settings = {} } = {},
) {
  const { folder, write } = workspace();
  for (const [file, content] of Object.entries<string>({ 't.ts': code, ...files })) write(file, content);
  const subscription = subscriptionWith({ ...settings, transform: { module: 't.ts', folder, timeout, env } });
  const runtime = testRuntime({ env: secrets });
  const transform = await openTransform(subscription, await compile(subscription.transform), runtime);
  onTestFinished(() => transform.close());
  return { transform, subscription, runtime, folder };
}
