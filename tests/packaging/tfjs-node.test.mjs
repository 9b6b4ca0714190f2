// The installed package in place of tfjs-node. tarball.test.mjs runs publint and attw on this entry too.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {describe, it} from 'node:test';

import {npm, userEnvironment} from '../../scripts/lib/consumer.mjs';
import {run} from '../../scripts/lib/process.mjs';
import {ensureNodes} from '../../scripts/lib/toolchain.mjs';
import {runNode} from '../support/child.mjs';
import {examplesOf, runExample} from '../support/docs.mjs';
import {pngFile} from '../support/png.mjs';
import {app, copyFilesTo, importTool, installed, tarball, temporaryFolder} from './app.mjs';

const {oldest, newest} = await ensureNodes();

/** A project of its own inside the app, which sees the app's packages. */
function newProject() {
  const folder = fs.mkdtempSync(path.join(app, 'project-'));
  fs.writeFileSync(path.join(folder, 'package.json'), '{"private": true}');
  return folder;
}

/** Runs the command of docs/node.md, from the app's install of the package. */
function runCommand(cwd) {
  const [, name, ...args] = examplesOf('docs/node.md', 'The swap', 'sh')[0].trim().split(' ');
  const env = {
    ...userEnvironment(),
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
    npm_config_ignore_scripts: 'true',
  };
  return run(path.join(app, 'node_modules/.bin', name), args, {cwd, env, quiet: true});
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

describe('after the command replace-tfjs-node', async () => {
  const cwd = temporaryFolder();
  const write = (file, text) => fs.writeFileSync(path.join(cwd, file), text);
  const copyFromApp = (from, to = from) =>
    fs.cpSync(path.join(app, from), path.join(cwd, to), {recursive: true});

  // The project uses a library that depends on an older tfjs-node of its own.
  const library = temporaryFolder();
  const needs = (version) => ({'@tensorflow/tfjs-node': version});
  fs.writeFileSync(
    `${library}/package.json`,
    JSON.stringify({name: 'library', version: '1.0.0', dependencies: needs('^3.0.0')}),
  );
  fs.writeFileSync(`${library}/index.js`, "module.exports = require('@tensorflow/tfjs-node');");
  await npm(library, 'pack', '--pack-destination', cwd);
  const dependencies = {
    ...needs('^4.22.0'),
    library: 'file:library-1.0.0.tgz',
    'tfjs-backend-wasmgrad': `file:${tarball}`,
  };
  write('package.json', `\ufeff${JSON.stringify({private: true, type: 'module', dependencies})}`);
  await runCommand(cwd);
  for (const name of ['face-api', 'human']) copyFromApp(`node_modules/@vladmandic/${name}`);

  it('the project and its library import our entry by the old name', async () => {
    write(
      'main.js',
      `import {scalar, node} from '@tensorflow/tfjs-node';
      import library from 'library';
      console.log(scalar(3).square().arraySync(), library.getBackend(), library.node === node);`,
    );
    assert.equal(await runNode(['main.js'], {cwd}), '9 wasmgrad true\n');
  });

  it('TypeScript finds its types by that name', async () => {
    const source = `import * as tf from '@tensorflow/tfjs-node';
      export const rows: tf.data.Dataset<tf.TensorContainer> = tf.data.csv('file://a.csv');
      export const frames: tf.Tensor4D = tf.node.decodeGif(new Uint8Array());
      export const args: tf.ModelFitArgs = {callbacks: tf.node.tensorBoard('logs', {updateFreq: 'batch'})};
      // @ts-expect-error: a summary needs a step.
      tf.node.summaryFileWriter('logs').scalar('loss', 1);`;
    write('types.ts', source);
    for (const module of ['node16', 'commonjs']) {
      const options = [
        '--noEmit',
        '--strict',
        '--skipLibCheck',
        '--target',
        'es2022',
        '--module',
        module,
      ];
      assert.equal(
        await runNode([path.join(app, 'node_modules/.bin/tsc'), ...options, 'types.ts'], {cwd}),
        '',
      );
    }
  });

  it('Human, with its default backend, finds a face on ours', async () => {
    copyFromApp('node/human.cjs', 'human.cjs');
    assert.deepEqual(JSON.parse(await runNode(['human.cjs'], {cwd})), {
      backend: 'wasmgrad',
      faces: 1,
    });
  });

  it("face-api's build for tfjs-node finds the faces that it does on cpu", async () => {
    copyFromApp('node/faces.cjs', 'faces.cjs');
    const {wasmgrad, cpu} = JSON.parse(await runNode(['faces.cjs'], {cwd}));
    // The photograph shows three people.
    assert.deepEqual([wasmgrad.length, cpu.length], [3, 3]);
    const errors = wasmgrad.flat().map((value, i) => Math.abs(value - cpu.flat()[i]));
    assert.ok(Math.max(...errors) < 0.1, String(errors));
  });
});

it('the command changes nothing if a folder is in its way, or the project is not for npm', async () => {
  for (const [obstacle, message] of [
    ['tfjs-node', /in the way/],
    ['yarn.lock', /for npm only/],
  ]) {
    const cwd = newProject();
    fs.mkdirSync(path.join(cwd, obstacle));
    await assert.rejects(runCommand(cwd), message);
    assert.equal(fs.readFileSync(path.join(cwd, 'package.json'), 'utf8'), '{"private": true}');
  }
});

for (const format of ['esm', 'cjs']) {
  it(`starts, with threads and codecs, in a bundle of the format ${format}`, async () => {
    const [folder, {build}] = [temporaryFolder(), await importTool('esbuild')];
    const contents = `import * as tf from 'tfjs-backend-wasmgrad/node';
      tf.setThreadsCount(2);
      tf.node.encodeJpeg(tf.fill([8, 8, 1], 77)).then((file) => setTimeout(() => {
        console.log(tf.node.decodeJpeg(file).max().arraySync(), tf.getBackend(), tf.getThreadsCount());
      }, 500));`;
    const banner =
      "import {createRequire} from 'node:module'; const require = createRequire(import.meta.url);";
    const outfile = path.join(folder, format === 'esm' ? 'app.mjs' : 'app.cjs');
    await build({
      stdin: {contents, resolveDir: app},
      bundle: true,
      platform: 'node',
      format,
      outfile,
      banner: {js: format === 'esm' ? banner : ''},
    });
    copyFilesTo(folder);
    assert.equal(await runNode([outfile], {cwd: temporaryFolder()}), '77 wasmgrad 2\n');
  });
}

it('keeps the codecs and the CSV parser out of every entry', () => {
  const dist = path.join(installed, 'dist');
  const holders = fs
    .readdirSync(dist)
    .filter(
      (name) =>
        /js$/.test(name) &&
        /mozjpeg|IDAT|@cwasm|CsvError/.test(fs.readFileSync(path.join(dist, name), 'utf8')),
    );
  const libraries = ['bmp', 'gif', 'jpeg-encoder', 'jpeg', 'png'].map((name) => `images-${name}`);
  assert.deepEqual(
    holders,
    ['csv-table', ...libraries].map((name) => `node-${name}.cjs`),
  );
});
