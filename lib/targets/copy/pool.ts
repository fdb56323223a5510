// A copy's connections. A driver's own pool goes by timers, which stand still while a function is frozen.
import pLimit from 'p-limit';
import type { Clock } from '../../base/clock.ts';
import { IDLE_SECONDS, type Session } from './dialect.ts';

const MOST_SESSIONS = 16;

export function poolOf(connect: () => Promise<Session>, clock: Clock) {
  const limit = pLimit(MOST_SESSIONS);
  const idle: { session: Session; since: number }[] = [];

  async function take(): Promise<Session> {
    for (let last; (last = idle.pop()); last.session.close())
      if (last.session.isOpen() && clock.now() - last.since < (IDLE_SECONDS * 1000) / 2) return last.session;
    return connect();
  }

  return {
    /** A failure ends the connection, and with it every lock. */
    use: <T>(task: (session: Session) => Promise<T>): Promise<T> =>
      limit(async () => {
        const session = await take();
        try {
          const result = await task(session);
          idle.push({ session, since: clock.now() });
          return result;
        } catch (error) {
          session.close();
          throw error;
        }
      }),
    close: async () => idle.splice(0).forEach(({ session }) => session.close()),
  };
}
