// The chart of docs/performance.md and the README.
import { figure } from './report.ts';

export interface Panel {
  title: string;
  bars: [label: string, value: number][];
}

const [WIDTH, LABELS, LONGEST, ROW] = [760, 270, 420, 24];
const STYLE = `text{font:13px system-ui,sans-serif;fill:#24292f}.title{font-weight:600}rect{fill:#9aa4b0}.own{fill:#1a7f64}`;

/** Each panel has a scale of its own. */
export function barChart(panels: Panel[]): string {
  const shapes: string[] = [];
  let y = 0;
  for (const { title, bars } of panels) {
    shapes.push(`<text class="title" x="12" y="${(y += ROW + 6)}">${title}</text>`);
    const most = Math.max(...bars.map(([, value]) => value));
    for (const [label, value] of bars) {
      const length = Math.round((LONGEST * value) / most);
      y += ROW;
      shapes.push(
        `<text x="${LABELS - 8}" y="${y}" text-anchor="end">${label}</text>`,
        `<rect${label.startsWith('rowfan') ? ' class="own"' : ''} x="${LABELS}" y="${y - 13}" width="${length}" height="17"/>`,
        `<text x="${LABELS + length + 6}" y="${y}">${figure(value)}</text>`,
      );
    }
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + 16}" width="${WIDTH}" role="img">`,
    `<title>${panels.map(({ title }) => title).join('. ')}</title>`,
    `<style>${STYLE}</style>`,
    `<path fill="#fff" d="M0 0h${WIDTH}v${y + 16}H0z"/>`,
    ...shapes,
    '</svg>\n',
  ].join('\n');
}
