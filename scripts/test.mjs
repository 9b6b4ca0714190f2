// `npm test`: installs what it needs, builds, and runs every stage.
//
//   STAGE...    only these stages, as in `npm test -- lint node`
//   --no-build  test dist/ as it is
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {parseArgs} from 'node:util';

import {installConsumer} from './lib/consumer.mjs';
import {buildDist} from './lib/dist.mjs';
import {ensureDebianPrograms} from './lib/packages.mjs';
import {announce, jobs, main, report, root, run, SetupError} from './lib/process.mjs';
import {ensureNodes} from './lib/toolchain.mjs';

/** @param {string} name */
const script = (name) => run(process.execPath, [`scripts/${name}.mjs`]);

/**
 * Runs every *.test.mjs of a folder under tests/.
 * @param {string} node
 * @param {string} folder
 * @param {NodeJS.ProcessEnv} [env]
 */
function testFolder(node, folder, env) {
  const files = fs
    .readdirSync(path.join(root, 'tests', folder))
    .filter((file) => file.endsWith('.test.mjs'))
    .map((file) => path.join('tests', folder, file));
  const options = ['--test', '--test-reporter=spec', `--test-concurrency=${jobs}`];
  return run(node, [...options, ...files], {env: {...process.env, ...env}, stdout: true});
}

/**
 * In order. A stage fails by rejecting. A name selects the stages that it begins: `node` is both.
 * @type {Record<string, (nodes: import('./lib/toolchain.mjs').Nodes) => Promise<unknown>>}
 */
const STAGES = {
  lint: () => script('lint'),

  unit: () => script('unit-tests'),

  // threads.test.mjs shows that the other two binaries give the same bits as these.
  'node-simd': ({oldest}) =>
    testFolder(oldest, 'node', {
      WASMGRAD_TEST_SIMD: 'simd',
      WASMGRAD_TEST_THREADS: '1',
    }),
  'node-relaxed': ({newest}) =>
    testFolder(newest, 'node', {
      WASMGRAD_TEST_SIMD: 'relaxed',
      WASMGRAD_TEST_THREADS: '2',
      WASMGRAD_TEST_DIRECT: '1',
    }),

  // Once only, since each of its tests moves gigabytes.
  large: ({newest}) => testFolder(newest, 'large', {WASMGRAD_TEST_THREADS: '2'}),

  fuzz: () => script('fuzz'),

  async browser({newest}) {
    await ensureDebianPrograms(['chromium', 'firefox-esr']);
    await testFolder(newest, 'browser');
  },

  async packaging({newest}) {
    await ensureDebianPrograms(['chromium', 'firefox-esr', 'git']);
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'wasmgrad-consumer-'));
    try {
      await installConsumer(folder);
      await testFolder(newest, 'packaging', {WASMGRAD_TEST_CONSUMER: folder});
    } finally {
      fs.rmSync(folder, {recursive: true, force: true});
    }
  },
};

/** @param {string[]} wanted */
function selectStages(wanted) {
  const names = Object.keys(STAGES);
  const unknown = wanted.find((word) => !names.some((name) => name.startsWith(word)));
  if (unknown) throw new SetupError(`There is no stage ${unknown}, only ${names.join(', ')}`);
  return names.filter((name) => wanted.length === 0 || wanted.some((w) => name.startsWith(w)));
}

await main(async () => {
  const {values, positionals} = parseArgs({
    options: {'no-build': {type: 'boolean'}},
    allowPositionals: true,
  });
  const stages = selectStages(positionals);
  /** @type {Record<string, {result: string, seconds: number}>} */
  const summary = {};
  /**
   * @param {string} name
   * @param {() => Promise<unknown>} body
   */
  const attempt = async (name, body) => {
    announce(`Stage ${name}`);
    const start = Date.now();
    const result = await body().then(
      () => 'passed',
      (error) => (report(error), 'FAILED'),
    );
    summary[name] = {result, seconds: Math.round((Date.now() - start) / 1000)};
    return result === 'passed';
  };

  if (values['no-build'] || (await attempt('build', () => buildDist()))) {
    const nodes = await ensureNodes();
    for (const name of stages) await attempt(name, () => STAGES[name](nodes));
  }
  console.table(summary);
  const failed = Object.values(summary).filter(({result}) => result !== 'passed').length;
  console.log(`stages: ${Object.keys(summary).length - failed} passed, ${failed} failed`);
});
