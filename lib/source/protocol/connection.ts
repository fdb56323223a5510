// Logging in to a server.
import { connect as connectSocket, type Socket } from 'node:net';
import { rootCertificates } from 'node:tls';
import { createConnection, type Connection as Driver, type SslOptions } from 'mysql2';
import { onAbort } from '../../base/abort.ts';
import { codeOf } from '../../base/errors.ts';
import type { Secrets } from '../../base/secrets.ts';
import type { Endpoint, ServerSourceConfig, TlsConfig } from '../../config/types.ts';
import { addressOf, isLoopback } from '../../options/url.ts';
import { asPassing, ConnectionLost } from '../errors.ts';
import { loginError } from './login-errors.ts';
import { type Results, setUpSession } from './session.ts';

const LOGIN_TIMEOUT = 10_000;

export interface Login {
  config: Pick<ServerSourceConfig, 'password' | 'iam' | 'tls'>;
  endpoint: Endpoint;
  secrets: Secrets;
  /** Closes the connection. */
  signal: AbortSignal;
}

export interface Connection {
  readonly driver: Driver;
  /** The IP address that the host's name gave. */
  remoteAddress: string;
  /** Rows as arrays of text. A query that takes longer than `timeout` ends the connection. */
  query(sql: string, timeout?: number): Promise<(string | null)[][]>;
  /** Like `query`, with each value under its column's name. */
  records(sql: string, timeout?: number): Promise<Record<string, string | null>[]>;
  close(): void;
}

/** The session is the same whatever the server's settings are. */
export async function connect(login: Login, results: Results = 'utf8mb4'): Promise<Connection> {
  const { config, endpoint } = login;
  const mayBePlain = !config.tls && isLoopback(endpoint.host);
  let tls: TlsConfig = config.tls ?? { mode: mayBePlain ? 'unverified' : 'verify' };
  let fresh = false;
  for (;;) {
    const password = await passwordFor(login, fresh);
    try {
      return await logIn(login, password, tls, results);
    } catch (error) {
      const code = codeOf(error) ?? '';
      if (mayBePlain && tls.mode !== 'off' && /^HANDSHAKE_(NO_SSL_SUPPORT|SSL_ERROR)$/.test(code))
        tls = { mode: 'off' };
      // The secret may have been rotated since it was read.
      else if (code === 'ER_ACCESS_DENIED_ERROR' && config.password && !fresh) fresh = true;
      else throw loginError(addressOf(endpoint), endpoint.user, error);
    }
  }
}

async function passwordFor({ config, endpoint, secrets }: Login, fresh: boolean): Promise<string> {
  if (config.iam) return secrets.databaseToken(endpoint);
  return endpoint.password ?? (config.password ? secrets.read(config.password, fresh) : '');
}

async function sslOptions({ mode, ca }: TlsConfig): Promise<SslOptions | undefined> {
  if (mode === 'off') return undefined;
  // Without a list, Node would parse all its root certificates, only to ignore them.
  if (mode === 'unverified') return { rejectUnauthorized: false, ca: [] };
  const { default: rds, proxyBundle } = await import('aws-ssl-profiles');
  return {
    rejectUnauthorized: true,
    verifyIdentity: true,
    ca: ca ?? [...rootCertificates, ...rds.ca, ...proxyBundle.ca],
  };
}

async function logIn(
  { config, endpoint, signal }: Login,
  password: string,
  tls: TlsConfig,
  results: Results,
): Promise<Connection> {
  const { host, port, user } = endpoint;
  const ssl = await sslOptions(tls);
  // The name is looked up for each socket, so a failover behind it is followed.
  const socket: Socket = connectSocket({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 });
  // Node checks a certificate against this field, which it leaves empty when given an IP address.
  Object.assign(socket, { _host: host });
  let remoteAddress = '';
  socket.once('connect', () => (remoteAddress = socket.remoteAddress ?? ''));
  const driver = createConnection({
    stream: socket,
    host,
    port,
    user,
    password,
    ssl,
    charset: 'utf8mb4',
    connectTimeout: 0,
    enableCleartextPlugin: config.iam && ssl !== undefined,
    // Without TLS, MySQL 8 wants the password encrypted with its RSA key whenever its cache is cold.
    allowPublicKeyRetrieval: ssl === undefined,
    // The last two would change the packets of a backfill's SELECT.
    flags: ['-LOCAL_FILES', '-CLIENT_QUERY_ATTRIBUTES', '-DEPRECATE_EOF'],
    disableEval: true,
  });

  // mysql2 may never answer once its socket is gone, so every wait also ends with `ended`.
  const waiting = new Set<(error: unknown) => void>();
  let ended: unknown;
  function end(reason: unknown): void {
    ended ??= reason;
    for (const reject of waiting) reject(ended);
    socket.destroy();
  }
  const close = () => end(new ConnectionLost('the connection was closed'));
  socket.once('close', onAbort(signal, close));
  driver.on('error', end);

  function ask<T>(timeout: number | undefined, send: (done: (error: unknown, result: T) => void) => void): Promise<T> {
    return new Promise((resolve, reject) => {
      if (ended) return reject(ended);
      const giveUp = () => end(new ConnectionLost(`no answer for ${(timeout ?? 0) / 1000} s`));
      const timer = timeout === undefined ? undefined : setTimeout(giveUp, timeout);
      const done = (error: unknown, result?: T) => {
        clearTimeout(timer);
        waiting.delete(done);
        if (error) reject(error);
        else resolve(result as T);
      };
      waiting.add(done);
      send(done);
    });
  }

  const select = <Row>(sql: string, rowsAsArray: boolean, timeout: number | undefined) =>
    ask<Row[]>(timeout, (done) =>
      driver.query({ sql, rowsAsArray, typeCast: (field) => field.string('utf8') }, (error, rows) => {
        done(error && asPassing(error), Array.isArray(rows) ? (rows as Row[]) : []);
      }),
    );

  try {
    await ask<void>(LOGIN_TIMEOUT, (done) => driver.connect((error) => done(error)));
    const connection: Connection = {
      driver,
      remoteAddress,
      close,
      query: (sql, timeout) => select(sql, true, timeout),
      records: (sql, timeout) => select(sql, false, timeout),
    };
    await setUpSession(connection, results);
    return connection;
  } catch (error) {
    close();
    throw error;
  }
}
