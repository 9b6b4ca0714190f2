// Other ways to install: from a git URL, and beside the oldest tfjs that the peer range allows.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';
import {before, describe, it} from 'node:test';

import {npm} from '../../scripts/lib/consumer.mjs';
import {root, run} from '../../scripts/lib/process.mjs';
import {outcomeOfNode, runNode} from '../support/child.mjs';
import {assertWorks, DEFAULT_THREADS} from '../support/outcome.mjs';
import {app, installed, tarball, temporaryFolder} from './app.mjs';

const manifest = JSON.parse(fs.readFileSync(path.join(installed, 'package.json')));

async function newApp(...packages) {
  const folder = temporaryFolder();
  fs.writeFileSync(path.join(folder, 'package.json'), '{"private": true}');
  for (const name of ['exercise.mjs', 'node/fit.mjs']) {
    fs.cpSync(path.join(app, name), path.join(folder, name));
  }
  await npm(folder, 'install', ...packages);
  return folder;
}

async function assertTrains(cwd) {
  const outcome = await outcomeOfNode(['node/fit.mjs'], {cwd});
  assertWorks(outcome, {threads: DEFAULT_THREADS});
  const [slope, offset] = outcome.line;
  assert.ok(Math.hypot(slope - 2, offset + 1) < 1e-4, `it fitted ${slope} x + ${offset}`);
}

const oldest = /^\^(4\.\d+\.\d+)$/.exec(manifest.peerDependencies['@tensorflow/tfjs-core'])[1];

describe(`beside tfjs ${oldest}`, () => {
  let folder;
  before(async () => {
    folder = await newApp(`@tensorflow/tfjs@${oldest}`, `@tensorflow/tfjs-core@${oldest}`, tarball);
  });

  it('imports only what that tfjs-core exports', () => {
    const core = createRequire(path.join(folder, 'package.json'))('@tensorflow/tfjs-core');
    assert.equal(core.version_core, oldest);
    const names = ['shared.js', 'index.js', 'compat.js']
      .map((file) => fs.readFileSync(path.join(installed, 'dist', file), 'utf8'))
      .flatMap((code) => [...code.matchAll(/import ?{([^}]*)} ?from ?"@tensorflow\/tfjs-core"/g)])
      .flatMap(([, list]) => list.split(',').map((item) => item.trim().split(' ')[0]));
    assert.ok(names.includes('registerBackend'));
    assert.deepEqual(
      names.filter((name) => !(name in core)),
      [],
    );
  });

  it('trains', () => assertTrains(folder));

  function copyTests(...names) {
    for (const name of ['tests/support', ...names]) {
      fs.cpSync(path.join(root, name), path.join(folder, name), {recursive: true});
    }
  }

  for (const topic of ['training-steps', 'freezing', 'losses', 'optimizer-state']) {
    it(`passes the tests of ${topic}`, async () => {
      const file = `tests/node/${topic}.test.mjs`;
      copyTests(file);
      assert.match(await runNode(['--test-reporter=dot', file], {cwd: folder}), /^[.\n]{10,}$/);
    });
  }

  it('compiles steps, and has our gradient for a custom op', async () => {
    const file = 'tests/node/jit-any-tfjs.test.mjs';
    copyTests(file);
    assert.match(await runNode(['--test-reporter=dot', file], {cwd: folder}), /^[.\n]{5,}$/);
  });

  it('passes the op table', async () => {
    copyTests('tests/ops', 'tests/node/ops.test.mjs');
    const args = ['--test-reporter=dot', 'tests/node/ops.test.mjs'];
    assert.match(await runNode(args, {cwd: folder}), /^[.\n]{500,}$/);
  });
});

it('installing from a git URL builds the package, which then trains', async () => {
  // A repository of the working tree, so that changes not yet committed are tested too.
  const repository = temporaryFolder();
  const git = (...args) => run('git', [`--git-dir=${repository}`, ...args], {quiet: true});
  await git('init', '--bare');
  await git(`--work-tree=${root}`, 'add', '--all');
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
  await git(...author, `--work-tree=${root}`, 'commit', '--no-gpg-sign', '--message=Snapshot');

  const tfjs = `@tensorflow/tfjs@${manifest.devDependencies['@tensorflow/tfjs']}`;
  await assertTrains(await newApp(tfjs, `git+file://${repository}`));
});
