import type { CopyOptions } from '../copy/spec.ts';
import type { Open } from '../spec.ts';

export const open: Open<CopyOptions> = async () => Promise.reject(new Error('being written'));
