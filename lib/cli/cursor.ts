import { Command } from 'commander';
import { RowfanError, UsageError } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import { parseGtidSet } from '../binlog/gtid-set.ts';
import { isPlaced } from '../model/cursor.ts';
import { positionText, type Start } from '../model/position.ts';
import { forgetCursor, setCursor, skipTransaction } from '../operate/cursor.ts';
import { fullName, matchingSources, readStreams, type Source } from '../operate/names.ts';
import { placeText, startText, timeText } from '../operate/wording.ts';
import { carryOut, YES } from './confirm.ts';
import { withInstallation } from './operating.ts';
import { paint, print } from './screen.ts';
import { reportOrder, type SourceOptions, sourceCommand } from './source-commands.ts';
import { parseStart } from './start.ts';

const PLACES = 'now, earliest, a time, how long ago (2h), FILE:OFFSET or gtid:SET';

export const command = new Command('cursor')
  .description('show or move the place where each source resumes')
  .addCommand(sourceCommand('show').description('show the saved cursors').action(show), { isDefault: true })
  .addCommand(
    sourceCommand('set')
      .description("move a source's cursor; subscribers get a gap if that passes over changes")
      .usage('[options] [source] <place>')
      .argument('[place]', PLACES)
      .option(...YES)
      .action(set),
  )
  .addCommand(
    sourceCommand('skip')
      .description('send a gap in place of the transaction that stopped the stream')
      .option(...YES)
      .action(skip),
  )
  .addCommand(
    sourceCommand('forget')
      .description('drop the cursor of a source that has left the config')
      .option(...YES)
      .action(forget),
  )
  .addHelpText(
    'after',
    `
The source can be left out where there is only one, or only one that has stopped.

Examples:
  rowfan cursor set shard-1 now                     give up what is unread
  rowfan cursor set shard-1 binlog.000007:4521      go on from a transaction's start
  rowfan cursor skip --stack rowfan                 pass over what cannot be decoded`,
  );

function cursorFacts({ config, cursor }: Source): Record<string, string | false | undefined> {
  if (!cursor) return { start: `${config && startText(config.start)}, as the config says. Nothing has been read.` };
  if (!isPlaced(cursor)) {
    return {
      start: `${startText(cursor.start)}, which is looked up when the reader next connects`,
      'moved from': cursor.movedFrom && placeText(cursor.movedFrom),
      timeline: String(cursor.timeline),
    };
  }
  const prepared = Object.keys(cursor.prepared ?? {}).length;
  return {
    position: positionText(cursor),
    'last commit': timeText(cursor.time),
    gtids: cursor.gtids,
    server: `${cursor.server}${cursor.standby ? ' (the standby)' : ''}`,
    timeline: String(cursor.timeline),
    prepared: prepared > 0 && plural(prepared, 'XA transaction'),
    'will skip': cursor.skip,
    'will reload': cursor.reloadSchema && 'the schema',
    'will send': cursor.gap && `a gap: ${cursor.gap}`,
  };
}

function show(name: string | undefined, options: SourceOptions): Promise<void> {
  return withInstallation(options, async ({ config, store }) => {
    const sources = matchingSources(await readStreams(config, store.meta), { stream: options.stream, source: name });
    const facts = sources.map((source) => ({
      stream: source.stream.name,
      source: source.name,
      inConfig: source.config !== undefined,
      cursor: source.cursor ?? null,
    }));
    print(options, facts, () =>
      sources.flatMap((source) => [
        `${paint(fullName(source), 'bold')}${source.config ? '' : paint('  not in the config', 'red')}`,
        ...Object.entries(cursorFacts(source)).flatMap(([label, text]) =>
          text ? `  ${paint(label.padEnd(12), 'dim')} ${paint(text)}` : [],
        ),
      ]),
    );
  });
}

function parsePlace(text: string | undefined): Start {
  if (text === undefined) throw new UsageError(`Name the place: ${PLACES}.`);
  const start = parseStart(text);
  try {
    if (typeof start === 'object' && 'gtid' in start) parseGtidSet(start.gtid);
  } catch (error) {
    throw error instanceof RowfanError ? new UsageError(error.message) : error;
  }
  return start;
}

async function set(first: string | undefined, second: string | undefined, options: SourceOptions): Promise<void> {
  const start = parsePlace(second ?? first);
  const source = second === undefined ? undefined : first;
  reportOrder(await carryOut(setCursor, { stream: options.stream, source, start }, options), options);
}

async function skip(source: string | undefined, options: SourceOptions): Promise<void> {
  reportOrder(await carryOut(skipTransaction, { stream: options.stream, source }, options), options);
}

async function forget(source: string | undefined, options: SourceOptions): Promise<void> {
  reportOrder(await carryOut(forgetCursor, { stream: options.stream, source }, options), options);
}
