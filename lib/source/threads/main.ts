// Where a decoding thread of the command line starts.
import { parentPort } from 'node:worker_threads';
import { serveDecoding } from './serve.ts';

serveDecoding(parentPort!);
