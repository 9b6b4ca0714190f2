// hosts.test.mjs copies this to several test files, which Jest runs in one process.
/* global expect, test */
const tf = require('@tensorflow/tfjs-core');
require('tfjs-backend-wasmgrad');

test('sums 128 MiB of numbers', async () => {
  expect(await tf.setBackend('wasmgrad')).toBe(true);
  expect(tf.sum(tf.fill([2 ** 25], 0.5)).arraySync()).toBe(2 ** 24);
  // V8 frees a finished file's context only after several collections, with pauses between them.
  for (let i = 0; i < 4; i++) {
    await new Promise((resolve) => setTimeout(resolve, 20));
    globalThis.gc();
  }
  const workers = process.report.getReport().workers.length;
  process.stdout.write(`${JSON.stringify({workers, resident: process.memoryUsage.rss()})}\n`);
});
