import { readFileSync } from 'node:fs';
import { createDeliver } from '../lib/deliver/deliver.ts';
import { waitForTarget } from '../lib/deliver/unopened.ts';
import { deliverProbe } from '../lib/monitor/probe-stages.ts';
import { openTarget } from '../lib/targets/open.ts';
import { PROGRAM_FILES } from '../lib/transform/protocol.ts';
import { openTransform } from '../lib/transform/transform.ts';
import { openHost } from './host.ts';
import { lambdaHandler } from './lambda.ts';
import { withLinks } from './links.ts';

const host = openHost();
const { config, runtime } = host;
const store = withLinks(host.store, process.env.ROWFAN_LINKS_URL);
const subscription = config.subscriptions[0]!;
const labels = { subscription: subscription.name };
const target = () => openTarget(subscription, store, runtime, { deployed: true });

async function transform() {
  if (!subscription.transform) return undefined;
  const read = (file: string) => readFileSync(new URL(file, import.meta.url), 'utf8');
  return openTransform(subscription, { code: read(PROGRAM_FILES.code), map: read(PROGRAM_FILES.map) }, runtime);
}

export const handler = lambdaHandler(host, {
  queue: `outbox/${subscription.name}`,
  open: async () => createDeliver(subscription, await target(), store, runtime, await transform()),
  probe: (message) => deliverProbe(host, message, { target, transform }),
  whileClosed: (messages, error) => waitForTarget(subscription, store, runtime.clock, messages, error),
  onFailure(reason) {
    runtime.log.child(labels).error(`Delivery failed, and will be tried again: ${reason}`);
    runtime.metrics.record('deliveryFailures', labels, 1);
  },
});
