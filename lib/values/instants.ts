// Dates, times and decimals as an event spells them, turned into the numbers that other formats store.

const DAY = 86_400_000;

/** Since 1970. Undefined for a date that no calendar has, such as 0000-00-00 or 2019-02-31. */
export function daysOf(text: string): number | undefined {
  const date = text.slice(0, 10);
  const time = Date.parse(date);
  return Number.isNaN(time) || new Date(time).toISOString().slice(0, 10) !== date ? undefined : time / DAY;
}

/** Of a TIME, such as `-838:59:59.5`. */
export function microsecondsOfTime(text: string): number {
  const [hours, minutes, seconds, fraction = ''] = text.replace('-', '').split(/[:.]/);
  const size = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1e6 + Number(fraction.padEnd(6, '0'));
  return text.startsWith('-') ? -size : size;
}

/** Since 1970, of a DATETIME or a TIMESTAMP, read as UTC. */
export function microsecondsOf(text: string): bigint | undefined {
  const days = daysOf(text);
  if (days === undefined) return undefined;
  return BigInt(days * DAY) * 1000n + BigInt(microsecondsOfTime(text.slice(11).replace('Z', '')));
}

/** A DECIMAL's digits, which an event gives at the column's scale. */
export const unscaled = (text: string): bigint => BigInt(text.replace('.', ''));
