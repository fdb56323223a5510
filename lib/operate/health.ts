// A status, with all that needs attention.
import { render, type StateFlags } from '../base/advice.ts';
import { messageOf } from '../base/errors.ts';
import { type Problem, problemsOf } from '../monitor/problems.ts';
import type { Installation } from './installation.ts';
import { findLeftovers, isStranded, type Leftover, strandedText } from './leftovers.ts';
import { type Broken, brokenText } from './local-config.ts';
import { readStatus } from './status.ts';

/** What the config lacks of what the store has, or of what was meant. */
const configProblems = (broken: Broken[], leftovers: Leftover[]): Problem[] => [
  ...broken.map((each) => ({ subject: `file/${each.file}`, message: brokenText(each) })),
  ...leftovers
    .filter(isStranded)
    .map((each) => ({ subject: `${each.kind}/${each.name}`, message: strandedText(each) })),
];

/** The commands that its problems advise have `flags`. */
export async function readHealth({ config, store, broken, runtime }: Installation, flags: StateFlags) {
  const status = await readStatus(config, store, runtime.clock);
  const deployed = flags.stack !== undefined;
  const leftovers = await findLeftovers(config, store, broken).catch((error: unknown) => {
    // An operator's policy from an earlier release does not allow it.
    if (!deployed) throw error;
    runtime.log.warn(`What has left the config could not be looked for. ${messageOf(error)}`);
    return [];
  });
  const problems = [...configProblems(broken, leftovers), ...problemsOf(status, { deployed })].map((problem) => ({
    ...problem,
    message: render(problem.message, flags).trim(),
  }));
  return { healthy: problems.length === 0, problems, ...status };
}
