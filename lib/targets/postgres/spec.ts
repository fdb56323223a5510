import { type CopyOptions, copySpec } from '../copy/spec.ts';
import type { TargetSpec } from '../spec.ts';

export const postgres: TargetSpec<CopyOptions> = {
  ...copySpec('PostgreSQL', 'postgres'),
  packages: () => ['pg'],
  load: () => import('./open.ts'),
};
