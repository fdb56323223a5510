import type { Writable } from 'node:stream';
import { codeOf, messageOf, RowfanError } from '../../base/errors.ts';
import type { Open } from '../spec.ts';
import type { PayloadSending } from '../target.ts';
import type { NoOptions } from './spec.ts';

export const open: Open<NoOptions> = async () => streamSending(process.stdout);

/** A failed write also emits `error`, which would end the process if nobody listened. */
const ignore = () => {};

/** A send waits until the system has taken its bytes, so a slow reader slows the subscription. */
export function streamSending(stream: Writable): PayloadSending {
  if (!stream.listeners('error').includes(ignore)) stream.on('error', ignore);
  return {
    async send({ body }) {
      const error = await new Promise<Error | null | undefined>((written) => stream.write(body, written));
      if (!error) return;
      const closed = codeOf(error) === 'EPIPE' || codeOf(error) === 'ERR_STREAM_DESTROYED';
      throw new RowfanError(`Cannot write to standard output: ${closed ? 'its reader has gone' : messageOf(error)}.`);
    },
    async close() {},
  };
}
