import { type CopyOptions, copySpec } from '../copy/spec.ts';
import type { TargetSpec } from '../spec.ts';

export const mysql: TargetSpec<CopyOptions> = { ...copySpec('MySQL', 'mysql'), load: () => import('./open.ts') };
