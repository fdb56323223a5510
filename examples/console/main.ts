// `npm run demo`: the console on a shop that needs no MySQL and no AWS.
import { parseArgs } from 'node:util';
import { startDemo } from './demo.ts';

const { values } = parseArgs({
  options: {
    port: { type: 'string', default: '0' },
    partners: { type: 'string' },
    'read-only': { type: 'boolean' },
  },
});

const interrupted = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
});
const demo = await startDemo();
try {
  if (values.partners) demo.setPartners(Number(values.partners));
  console.error(`A shop on three shards is trading in ${demo.folder}. Ctrl-C ends it and removes the folder.

  shipping is stuck on an order that its webhook rejects.
  analytics gives up on a few orders, which become dead letters.
  Order 42 of shop_1.orders has a life worth tracing.
`);
  console.log((await demo.openConsole({ readOnly: values['read-only'], port: Number(values.port) })).url);
  await Promise.race([interrupted, demo.trading]);
} finally {
  await demo.stop();
}
