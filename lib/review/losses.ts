// What is stored for an earlier config, and would be left behind by today's.
import type { Config } from '../config/types.ts';
import type { Kind, Named } from '../operate/stored-names.ts';
import type { Baseline } from './baseline.ts';

/** The one among `before` that `now` goes on from. */
export const forerunnerOf = <Each extends Named>(now: Named, before: Each[]): Each | undefined =>
  before.find(({ name }) => name === now.name) ??
  before.find(({ name }) => name === now.renamedFrom) ??
  before.find(({ renamedFrom }) => renamedFrom !== undefined && renamedFrom === (now.renamedFrom ?? now.name));

const HOLDINGS = { stream: 'cursors and queued changes', subscription: 'backlog and dead letters' };

function* namesLost(kind: Kind, before: Named[], now: Named[], isDeployed: boolean) {
  for (const old of before) {
    const heir = now.find((each) => forerunnerOf(each, before) === old);
    const first = old.renamedFrom ?? old.name;
    if (!heir) {
      yield `The ${kind} ${old.name} is removed, and its ${HOLDINGS[kind]} would be left behind. If it has a new name, add "renamedFrom: ${isDeployed ? first : old.name}" there.`;
    } else if (isDeployed && (heir.renamedFrom ?? heir.name) !== first) {
      yield `On AWS the ${kind} ${heir.name} would leave its ${HOLDINGS[kind]} behind, since they are kept under its first name. Set "renamedFrom: ${first}".`;
    }
  }
}

export function lossesOf({ config: before, isDeployed }: Baseline, now: Config): string[] {
  const sources = now.streams.flatMap((stream) =>
    (forerunnerOf(stream, before.streams)?.sources ?? [])
      .filter(({ name }) => !stream.sources.some((each) => each.name === name))
      .map(
        ({ name }) =>
          `The source ${stream.name}/${name} is removed, and what it has logged since its cursor would not be read. A source under a new name starts anew, so keep the old name.`,
      ),
  );
  const [from, to] = [before.aws?.stackName, now.aws?.stackName];
  return [
    ...namesLost('stream', before.streams, now.streams, isDeployed),
    ...sources,
    ...namesLost('subscription', before.subscriptions, now.subscriptions, isDeployed),
    ...(from && to && from !== to
      ? [`"aws.stackName" goes from ${from} to ${to}, which makes a new deployment with no cursors. Keep ${from}.`]
      : []),
  ];
}
