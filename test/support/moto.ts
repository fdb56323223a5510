// moto, an independent imitation of AWS. It checks the shape of calls; it is no judge of FIFO order or of policies.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { environmentFor } from './aws-stand-ins.ts';
import { fromConda } from './programs.ts';
import { owned } from './scratch.ts';
import { freePort, until } from './wait.ts';

export async function startMoto(env: Record<string, string> = {}) {
  const program = fromConda(
    'moto-server',
    ['moto', 'flask', 'flask-cors', 'jsonpath-ng'],
    'moto_server',
    'leave out the slow tests',
  );
  const port = await freePort();
  const child = owned(
    spawn(program, ['--host', '127.0.0.1', '--port', String(port)], {
      env: { ...process.env, ...env },
      stdio: ['ignore', 'ignore', 'pipe'],
    }),
  );
  const exited = once(child, 'exit');
  let said = '';
  child.stderr.on('data', (chunk) => {
    said = (said + chunk).slice(-4000);
  });
  const answers = async () => {
    if (child.exitCode !== null) throw new Error(`moto did not start:\n${said}`);
    const response = await fetch(`http://127.0.0.1:${port}/moto-api/data.json`).catch(() => undefined);
    return response?.text();
  };
  await until('moto', answers, 180);
  // cdk's S3 calls need a host name here, not an address.
  const endpoint = `http://localhost:${port}`;
  const [account, region] = ['123456789012', 'us-east-1'];
  return {
    endpoint,
    account,
    region,
    env: environmentFor(endpoint, region),
    async close(): Promise<void> {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
