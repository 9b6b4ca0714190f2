// Runs every spec that ships with tfjs-core on this backend. SPECS=REGEX runs some only.
import assert from 'node:assert/strict';
import {fork} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import {before, describe, it} from 'node:test';

import {bundleSpecs} from '../specs/bundle.mjs';
import {EXCEPTIONS} from '../specs/exceptions.mjs';

const PATTERN = process.env.SPECS ?? '';
// Of tfjs-core 4.22's specs, those that apply under Node.
const APPLICABLE_SPECS = 4225;
const HANG_MS = 120_000;

async function runSpecs(bundle) {
  const report = {specs: [], outside: [], finished: false, stderr: ''};
  const child = fork(new URL('../specs/run.mjs', import.meta.url), [bundle, PATTERN], {
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  const watchdog = setTimeout(() => child.kill('SIGKILL'), HANG_MS);
  child.stderr.on('data', (data) => (report.stderr = (report.stderr + data).slice(-2000)));
  child.on('message', ({spec, outside = [], finished}) => {
    watchdog.refresh();
    if (spec) report.specs.push(spec);
    report.outside.push(...outside);
    report.finished ||= finished === true;
  });
  await once(child, 'close');
  clearTimeout(watchdog);
  return report;
}

describe("tfjs-core's specs", () => {
  let report;
  const having = (status) => report.specs.filter((spec) => spec.status === status);

  before(async () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'wasmgrad-specs-'));
    try {
      const bundle = path.join(folder, 'specs.cjs');
      await bundleSpecs(bundle);
      report = await runSpecs(bundle);
    } finally {
      fs.rmSync(folder, {recursive: true});
    }
  });

  it('all run, with no crash or hang', (t) => {
    assert.ok(report.finished, `stopped after "${report.specs.at(-1)?.name}"\n${report.stderr}`);
    assert.deepEqual(report.outside, []);
    const [passed, failed] = [having('passed').length, having('failed').length];
    t.diagnostic(`${passed} passed, ${failed} failed`);
    assert.ok(passed + failed >= (PATTERN ? 1 : APPLICABLE_SPECS), `${passed + failed} specs ran`);
  });

  it('pass, but for the listed exceptions', () => {
    const excepted = new Set(EXCEPTIONS.map(({spec}) => spec));
    const failures = having('failed')
      .filter((spec) => !excepted.has(spec.name))
      .map((spec) => `${spec.name}: ${spec.errors[0].split('\n')[0]}`);
    assert.ok(failures.length === 0, failures.join('\n'));
  });

  it('fail in every listed exception', () => {
    const failed = new Set(having('failed').map(({name}) => name));
    const excluded = new Set(having('excluded').map(({name}) => name));
    const stale = EXCEPTIONS.filter(({spec}) => !failed.has(spec) && !excluded.has(spec));
    assert.deepEqual(stale, []);
  });
});
