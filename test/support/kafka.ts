// A real Kafka broker of one node on loopback, and Kafka's own Java client to look into it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Fault } from './aws-stand-ins.ts';
import { testProgram } from './java.ts';
import { owned, scratchFolder } from './scratch.ts';
import { freePort, until } from './wait.ts';

export const KAFKA_PASSWORD = 'a-password-for-kafka';
const PRODUCE = 0;

export type TestKafka = Awaited<ReturnType<typeof startKafka>>;

export interface KafkaRecord {
  topic: string;
  partition: number;
  /** Where Java's producer would have put its key. */
  javaPartition?: number;
  key: string | null;
  value: string | null;
  headers: Record<string, string>;
  /** What Connect's converter made of the key and the value. */
  converted?: [string, string];
}

/** Stands between a client and the broker, and asks `choose` at each produce request. */
async function startRelay(port: number, brokerPort: number) {
  const relay = { choose: (): Fault | undefined => undefined, close: () => void server.close() };
  const server = createServer((client) => {
    const broker = connect(brokerPort, '127.0.0.1');
    const cut = () => [client, broker].forEach((socket) => socket.destroy());
    for (const socket of [client, broker]) socket.on('error', cut).on('close', cut).unref();
    let fault: Fault | undefined;
    let unread = Buffer.alloc(0);
    client.on('data', (chunk) => {
      unread = Buffer.concat([unread, chunk]);
      for (
        let size;
        unread.length >= 4 && unread.length >= (size = 4 + unread.readInt32BE());
        unread = unread.subarray(size)
      ) {
        fault = unread.readInt16BE(4) === PRODUCE ? relay.choose() : undefined;
        if (fault === 'outage') return cut();
        // A broker refuses this `acks` for good. It follows the client's name and two empty fields.
        if (fault === 'denied') unread.writeInt16BE(7, 16 + unread.readInt16BE(12));
        if (fault === 'partial') return void broker.end(unread.subarray(0, size >> 1));
        broker.write(unread.subarray(0, size));
      }
    });
    broker.on('data', (chunk) => {
      if (fault === 'lost-ack') return cut();
      client.write(chunk);
      // A broker throttles by not reading for a while.
      if (fault === 'throttle') setTimeout(() => client.resume(), (client.pause(), 200));
    });
  });
  await once(server.listen(port, '127.0.0.1').unref(), 'listening');
  return relay;
}

export async function startKafka() {
  const folder = scratchFolder();
  const [plain, secure, behind, relayed, controller] = [
    await freePort(),
    await freePort(),
    await freePort(),
    await freePort(),
    await freePort(),
  ];
  const keys = ['-alias', 'broker', '-keystore', join(folder, 'keys.p12'), '-storepass', KAFKA_PASSWORD];
  execFileSync(
    'keytool',
    ['-genkeypair', ...keys, '-keyalg', 'EC', '-dname', 'CN=localhost', '-ext', 'SAN=IP:127.0.0.1'],
    { stdio: 'ignore' },
  );
  const ca = execFileSync('keytool', ['-exportcert', '-rfc', ...keys], { encoding: 'utf8' });
  const login = (mechanism: string, module: string, more = '') =>
    `listener.name.secure.${mechanism}.sasl.jaas.config=org.apache.kafka.common.security.${module} required ${more};`;
  const file = join(folder, 'server.properties');
  writeFileSync(
    file,
    `process.roles=broker,controller
    node.id=1
    log.dirs=${join(folder, 'data')}
    controller.quorum.voters=1@127.0.0.1:${controller}
    controller.listener.names=CONTROLLER
    inter.broker.listener.name=OPEN
    listeners=OPEN://127.0.0.1:${plain},SECURE://127.0.0.1:${secure},RELAYED://127.0.0.1:${behind},CONTROLLER://127.0.0.1:${controller}
    advertised.listeners=OPEN://127.0.0.1:${plain},SECURE://127.0.0.1:${secure},RELAYED://127.0.0.1:${relayed}
    listener.security.protocol.map=OPEN:PLAINTEXT,SECURE:SASL_SSL,RELAYED:PLAINTEXT,CONTROLLER:PLAINTEXT
    ssl.keystore.type=PKCS12
    ssl.keystore.location=${join(folder, 'keys.p12')}
    ssl.keystore.password=${KAFKA_PASSWORD}
    sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
    ${login('plain', 'plain.PlainLoginModule', `user_team="${KAFKA_PASSWORD}"`)}
    ${login('scram-sha-256', 'scram.ScramLoginModule')}
    ${login('scram-sha-512', 'scram.ScramLoginModule')}
    ${login('oauthbearer', 'oauthbearer.OAuthBearerLoginModule', 'unsecuredLoginStringClaim_sub="broker"')}
    listener.name.secure.oauthbearer.sasl.server.callback.handler.class=MskTokens
    num.partitions=5
    offsets.topic.replication.factor=1
    broker.session.timeout.ms=3000
    broker.heartbeat.interval.ms=500
    log.cleaner.dedupe.buffer.size=4000000
    log.index.size.max.bytes=100000`,
  );
  const users = [256, 512].flatMap((bits) => [
    '--add-scram',
    `SCRAM-SHA-${bits}=[name=team,password=${KAFKA_PASSWORD}]`,
  ]);
  execFileSync(
    'java',
    testProgram('kafka.tools.StorageTool', 'format', '-t', 'cm93ZmFuLXRlc3RzLTAwMQ', '-c', file, ...users),
    { stdio: 'pipe' },
  );

  const client = owned(
    spawn('java', testProgram('Topics', `127.0.0.1:${plain}`), { stdio: ['pipe', 'pipe', 'ignore'] }),
  );
  const answers = createInterface({ input: client.stdout })[Symbol.asyncIterator]();
  async function ask(line: string): Promise<KafkaRecord[]> {
    client.stdin.write(`${line}\n`);
    const answer = JSON.parse((await answers.next()).value);
    if (answer.error) throw new Error(`${line}: ${answer.error}`);
    return answer;
  }

  let broker: ReturnType<typeof spawn>;
  async function start(): Promise<void> {
    broker = owned(spawn('java', testProgram('kafka.Kafka', file), { stdio: 'ignore' }));
    await until(
      'Kafka',
      async () => {
        if (broker.exitCode !== null) throw new Error(`Kafka ended with ${broker.exitCode}.`);
        return ask('read nothing').catch(() => undefined);
      },
      180,
    );
  }
  async function kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    broker.kill(signal);
    await once(broker, 'exit');
  }
  const relay = await startRelay(relayed, behind);
  await start();

  return {
    /** Without a login; with TLS and one; and through the relay. */
    brokers: { plain: [`127.0.0.1:${plain}`], secure: [`127.0.0.1:${secure}`], relayed: [`127.0.0.1:${relayed}`] },
    ca,
    relay,
    start,
    kill,
    create: (topic: string, partitions: number, setting = '') => ask(`create ${topic} ${partitions} ${setting}`),
    /** All the records of the topics that start so, each partition's in order. */
    read: (prefix: string) => ask(`read ${prefix}`),
    convert: (prefix: string) => ask(`convert ${prefix}`),
    async stop(): Promise<void> {
      client.kill();
      relay.close();
      await kill();
    },
  };
}
