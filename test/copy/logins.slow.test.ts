// TLS to a copy's server, and a row that it would not take.
import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../lib/config/load.ts';
import { openTarget } from '../../lib/targets/open.ts';
import { workspace } from '../support/cli.ts';
import { COPIER_PASSWORD } from '../support/postgres.ts';
import { testRuntime } from '../support/runtime.ts';
import { scratchFolder } from '../support/scratch.ts';
import { until } from '../support/wait.ts';
import { type Copy, startMysqlCopy, startPostgresCopy } from './copies.ts';
import { startRig, useServers } from './rig.ts';

const NOBODY = 65534;

function certificateFor(name: string) {
  const folder = scratchFolder();
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const flags = `req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=copy -addext subjectAltName=${name}`.split(' ');
  execFileSync('openssl', [...flags, '-out', cert, '-keyout', key], { stdio: 'pipe' });
  chmodSync(key, 0o600);
  if (process.getuid?.() === 0) for (const path of [folder, cert, key]) chownSync(path, NOBODY, NOBODY);
  return { cert, key, pem: readFileSync(cert, 'utf8') };
}

async function reach({ kind, url }: Copy, options: object, CA: string): Promise<string> {
  const space = workspace({
    streams: { shop: { sources: { main: { binlogs: '.' } } } },
    subscriptions: { copy: { deliver: { [kind]: { url, password: { env: 'PASSWORD' }, ...options } } } },
  });
  const [subscription] = loadConfig(join(space.folder, 'rowfan.yaml')).subscriptions;
  const runtime = testRuntime({ env: { PASSWORD: COPIER_PASSWORD, CA } });
  const target = await openTarget(subscription, undefined as never, runtime, { deployed: false });
  return target.reach!()
    .then(() => 'reached', String)
    .finally(() => target.close());
}

test.each([
  ['IP:127.0.0.1', /^reached$/],
  ['DNS:localhost', /does not match certificate/],
])("a certificate for %s is held against the URL's host", async (name, withItsCa) => {
  const { cert, key, pem } = certificateFor(name);
  const copies = await Promise.all([
    startMysqlCopy({ flags: [`--ssl-cert=${cert}`, `--ssl-key=${key}`] }),
    startPostgresCopy(['ssl=on', `ssl_cert_file=${cert}`, `ssl_key_file=${key}`]),
  ]);
  onTestFinished(async () => {
    await Promise.all(copies.map((copy) => copy.stop()));
  });
  for (const copy of copies) {
    expect(await reach(copy, { ca: { env: 'CA' } }, pem), copy.kind).toMatch(withItsCa);
    expect(await reach(copy, { tls: 'verify' }, pem), copy.kind).toMatch(/self.signed certificate/);
    expect(await reach(copy, { tls: 'unverified' }, pem), copy.kind).toBe('reached');
  }
});

const servers = useServers(1, {}, { flags: ['--max-allowed-packet=2M'] });

test('a row that is too long for MySQL waits, and the error names the setting', async () => {
  const rig = await startRig(servers);
  await servers.shards[0].sql(
    'CREATE TABLE files (id INT PRIMARY KEY, body LONGBLOB)',
    "INSERT INTO files VALUES (1, REPEAT('x', 1500000))",
  );
  const running = rig.space.start('run');
  await until('the error', () =>
    /takes 3000\d+ bytes as SQL, and max_allowed_packet is 2097152/.test(running.output.stderr),
  );
  await running.stop();
  await servers.copies[0].sql('SET GLOBAL max_allowed_packet = 16777216');
  await rig.expectEqual();
});
