// The installed package in place of tfjs-node. tarball.test.mjs runs publint and attw on this entry too.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {describe, it} from 'node:test';

import {npm} from '../../scripts/lib/consumer.mjs';
import {ensureNodes} from '../../scripts/lib/toolchain.mjs';
import {runNode} from '../support/child.mjs';
import {examplesOf, runExample} from '../support/docs.mjs';
import {pngFile} from '../support/png.mjs';
import {app, installed} from './app.mjs';

const {oldest, newest} = await ensureNodes();

/** A project of its own inside the app, which sees the app's packages. */
function newProject() {
  const folder = fs.mkdtempSync(path.join(app, 'project-'));
  fs.writeFileSync(path.join(folder, 'package.json'), '{"private": true}');
  return folder;
}

for (const [title, node] of [
  ['Node 20', oldest],
  ['Node 26', newest],
]) {
  describe(title, () => {
    it('runs a script for tfjs-node, which decodes, trains, saves and loads', async () => {
      const cwd = newProject();
      fs.cpSync(
        path.join(app, 'node_modules/@vladmandic/face-api/demo/sample1.jpg'),
        path.join(cwd, 'day.jpg'),
      );
      fs.writeFileSync(path.join(cwd, 'night.png'), pngFile([[[0], [9]]], {colorType: 0}));
      const [code] = examplesOf('docs/recipes.md', 'Moving from tfjs-node');
      assert.match(await runExample(code, {cwd, node}), /^Epoch 50\/50 .*\n1,0\n$/m);
    });

    it('has named and default exports for an ES module', async () => {
      const code = `
        import * as tf from 'tfjs-backend-wasmgrad/node';
        import whole, {tensor, node, backendInfo} from 'tfjs-backend-wasmgrad/node';
        console.log(tensor(3).square().arraySync(), tf.getBackend(), whole.node === node, backendInfo().threads > 0);`;
      assert.equal(
        await runExample(code.replace(/^\s+/gm, ''), {cwd: newProject(), node}),
        '9 wasmgrad true true\n',
      );
    });
  });
}

it("runs face-api's build for tfjs-node through the alias of docs/node.md", async () => {
  const cwd = newProject();
  for (const language of ['json', 'js']) {
    const [block] = examplesOf('docs/node.md', 'Libraries that require tfjs-node', language);
    const [, name, text] = /^\/\/ (\S+)\n(.*)/s.exec(block);
    fs.mkdirSync(path.dirname(path.join(cwd, name)), {recursive: true});
    fs.writeFileSync(path.join(cwd, name), text);
  }
  const library = path.join(app, 'node_modules/@vladmandic/face-api');
  await npm(cwd, 'install', './tfjs-node');
  fs.cpSync(library, path.join(cwd, 'node_modules/@vladmandic/face-api'), {recursive: true});
  fs.cpSync(path.join(app, 'node/faces.cjs'), path.join(cwd, 'faces.cjs'));

  const {wasmgrad, cpu} = JSON.parse(await runNode(['faces.cjs'], {cwd}));
  // The photograph shows three people.
  assert.deepEqual([wasmgrad.length, cpu.length], [3, 3]);
  const errors = wasmgrad.flat().map((value, i) => Math.abs(value - cpu.flat()[i]));
  assert.ok(Math.max(...errors) < 0.1, String(errors));
});

it('keeps the image codecs out of every other entry', () => {
  const dist = path.join(installed, 'dist');
  const holders = fs
    .readdirSync(dist)
    .filter(
      (name) =>
        /js$/.test(name) && /mozjpeg|IDAT/.test(fs.readFileSync(path.join(dist, name), 'utf8')),
    );
  assert.deepEqual(holders, ['node.cjs']);
});
