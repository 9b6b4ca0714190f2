// The build on other people's systems: its sources, its compiler, and an editor's view of it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {before, describe, it} from 'node:test';

import {findOnPath, run} from '../../scripts/lib/process.mjs';
import {fetchSources} from '../../scripts/lib/sources.mjs';
import {ensureToolchain} from '../../scripts/lib/toolchain.mjs';
import {temporaryFolder} from '../support/folder.mjs';

/** Changes environment variables until the test ends. */
function setVariables(t, variables) {
  const original = process.env;
  process.env = {...original, ...variables};
  t.after(() => (process.env = original));
}

describe('on a system without apt', () => {
  const repository = temporaryFolder();
  const commits = [];
  before(async () => {
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
    const git = (...args) => run('git', [...author, ...args], {cwd: repository, quiet: true});
    await git('init');
    for (const text of ['pinned', 'later']) {
      fs.writeFileSync(path.join(repository, 'library.h'), text);
      await git('add', '.');
      await git('commit', '--no-gpg-sign', `--message=${text}`);
      commits.push((await git('rev-parse', 'HEAD')).trim());
    }
  });

  async function fetchCommit(t, commit) {
    const [programs, folder] = [temporaryFolder(), temporaryFolder()];
    fs.symlinkSync(findOnPath('git'), path.join(programs, 'git'));
    setVariables(t, {PATH: programs, WASMGRAD_TARBALLS: '', WASMGRAD_DEBIAN_MIRROR: ''});
    const source = {name: 'library', version: '1-1', compression: 'gz'};
    await fetchSources([source], {library: {repository, commit}}, folder, process.env);
    return path.join(folder, 'library');
  }

  it('a source comes from git, at the pinned commit', async (t) => {
    const folder = await fetchCommit(t, commits[0]);
    assert.deepEqual(fs.readdirSync(folder), ['library.h']);
    assert.equal(fs.readFileSync(path.join(folder, 'library.h'), 'utf8'), 'pinned');
  });

  it('a commit that is missing is named, with the other ways to get the source', (t) =>
    assert.rejects(fetchCommit(t, '1'.repeat(40)), /1{40}[^]*WASMGRAD_TARBALLS/));
});

it('another emcc is used only on request', async (t) => {
  const folder = temporaryFolder();
  fs.writeFileSync(path.join(folder, 'emcc'), '#!/bin/sh\necho 9.9.9\n', {mode: 0o755});
  const version = async () => {
    const {env} = await ensureToolchain();
    return run('emcc', ['-dumpversion'], {env, quiet: true});
  };
  setVariables(t, {PATH: folder + path.delimiter + process.env.PATH, WASMGRAD_EMSCRIPTEN: ''});
  assert.match(await version(), /^4\.0\.9/m);
  process.env.WASMGRAD_EMSCRIPTEN = folder;
  assert.match(await version(), /^9\.9\.9/);
});

it('clangd understands a source file after a build', async () => {
  const {env} = await ensureToolchain();
  const args = ['--check=src/simd/power.cc', '--check-locations=false', '--clang-tidy=false'];
  assert.match(await run('clangd', args, {env, quiet: true}), /All checks completed, 0 errors/);
});
