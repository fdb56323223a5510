// The three kinds of thing that a page may ask for. Each has a schema, since its input comes from a browser.
import * as z from 'zod';
import { render, type StateFlags } from '../base/advice.ts';
import type { Installation } from '../operate/installation.ts';
import type { PlannedOperation } from '../operate/plan.ts';
import type { Overview } from './overview.ts';

export interface Context {
  installation: Installation;
  /** Where the console acts, for the commands that messages advise. */
  flags: StateFlags;
  readOnly: boolean;
  overview(this: void): Promise<Overview>;
  /** Aborts when the page stops listening. */
  signal: AbortSignal;
}

/** An `action` changes something, and `--read-only` refuses it. A `feed` gives its results one by one. */
export interface Operation<
  Kind extends 'query' | 'action' | 'feed' = 'query' | 'action' | 'feed',
  Input = unknown,
  Result = unknown,
> {
  kind: Kind;
  schema: z.ZodType<Input>;
  run(context: Context, input: Input): Kind extends 'feed' ? AsyncIterable<Result> : Promise<Result>;
}

export const query = <Input, Result>(
  schema: z.ZodType<Input>,
  run: (context: Context, input: Input) => Promise<Result>,
): Operation<'query', Input, Result> => ({ kind: 'query', schema, run });

export const action = <Input, Result>(
  schema: z.ZodType<Input>,
  run: (context: Context, input: Input) => Promise<Result>,
): Operation<'action', Input, Result> => ({ kind: 'action', schema, run });

export const feed = <Input, Result>(
  schema: z.ZodType<Input>,
  run: (context: Context, input: Input) => AsyncIterable<Result>,
): Operation<'feed', Input, Result> => ({ kind: 'feed', schema, run });

/** What would be lost, in the command line's words. The page sends `input` and `stakes` back to go ahead. */
export const planning = <Input, Stakes>(
  schema: z.ZodType<Input>,
  operation: Pick<PlannedOperation<Input, Stakes, unknown>, 'plan'>,
) =>
  query(schema, async ({ installation, flags }, given) => {
    const { input, stakes, consequences } = await operation.plan(installation, given);
    return { input, stakes, consequences: consequences.map((text) => render(text, flags)) };
  });

/** `stakes` are only compared with those of a new plan, so they need no schema. */
export const applying = <Input, Stakes, Result>(
  schema: z.ZodType<Input>,
  operation: PlannedOperation<Input, Stakes, Result>,
) =>
  action(z.object({ input: schema, stakes: z.custom<Stakes>() }), ({ installation }, plan) =>
    operation.apply(installation, plan),
  );
