// Checks the layers, and runs clang-format, Prettier, ESLint, tsc and clang-tidy. It needs a build,
// for the manifest.
//
//   --fix     reformat, and check nothing
//   FILE...   only these files
import {createHash} from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import {parseArgs} from 'node:util';

import {compileCommandsFolder, writeCompileCommands} from './lib/compile-commands.mjs';
import {layerProblems, readSources} from './lib/layers.mjs';
import {configureTree, treeFolder} from './lib/native.mjs';
import {
  announce,
  cacheFolder,
  jobs,
  main,
  npmTool,
  report,
  root,
  run,
  SetupError,
} from './lib/process.mjs';
import {ensureToolchain} from './lib/toolchain.mjs';

/** @param {string} folder */
const filesIn = (folder) =>
  fs
    .readdirSync(path.join(root, folder), {recursive: true, encoding: 'utf8'})
    .map((file) => path.join(folder, file));

/**
 * The file and the project's headers that it includes, at any depth.
 * @param {string} file
 * @param {Set<string>} [found]
 */
function withHeaders(file, found = new Set()) {
  found.add(file);
  for (const [, name] of fs
    .readFileSync(path.join(root, file), 'utf8')
    .matchAll(/^#include "(.*)"/gm)) {
    const header = [path.dirname(file), 'src']
      .map((folder) => path.join(folder, name))
      .find((candidate) => fs.existsSync(path.join(root, candidate)));
    if (header && !found.has(header)) withHeaders(header, found);
  }
  return found;
}

/**
 * clang-tidy takes seconds a file, so a pass is remembered under a hash of all that decides it.
 * @param {string[]} sources
 * @param {import('./lib/toolchain.mjs').Toolchain} toolchain
 */
async function tidy(sources, toolchain) {
  const {env} = toolchain;
  await configureTree(toolchain, 'simd');
  await run('ninja', ['-C', treeFolder('simd'), 'build.ninja'], {env, quiet: true});
  await writeCompileCommands(toolchain);
  const args = ['--quiet', '-p', compileCommandsFolder];
  const passes = path.join(cacheFolder, 'clang-tidy-passes');
  fs.mkdirSync(passes, {recursive: true});

  const queue = [...sources];
  /** @type {string[]} */
  const failures = [];
  const drain = async () => {
    for (let file = queue.pop(); file; file = queue.pop()) {
      const hash = createHash('sha256').update(toolchain.xsimd);
      for (const input of ['.clang-tidy', 'wasm/flags.cmake', ...withHeaders(file)])
        hash.update(fs.readFileSync(path.join(root, input)));
      const pass = path.join(passes, hash.digest('hex'));
      if (fs.existsSync(pass)) continue;
      await run('clang-tidy', [...args, file], {env, quiet: true}).then(
        () => fs.writeFileSync(pass, ''),
        (error) => failures.push(String(error).replace(/^clang-tidy .* failed$/m, '')),
      );
    }
  };
  await Promise.all(Array.from({length: jobs}, drain));
  if (failures.length > 0) throw new SetupError(`clang-tidy failed:\n${failures.join('\n')}`);
}

await main(async () => {
  const {values, positionals} = parseArgs({
    options: {fix: {type: 'boolean'}},
    allowPositionals: true,
  });
  const all = positionals.length === 0;
  const cpp = (all ? ['src', 'wasm', 'tests/cpp'].flatMap(filesIn) : positionals).filter((file) =>
    /\.(cc|h)$/.test(file),
  );
  const web = all ? ['.'] : positionals.filter((file) => /\.([cm]?js|ts)$/.test(file));
  const toolchain = await ensureToolchain();

  const sources = cpp.filter((file) => file.endsWith('.cc'));
  const {env} = toolchain;
  const {fix} = values;

  // The two languages are checked side by side, and one tool's complaint does not hide another's.
  const checkCpp = async () => {
    if (cpp.length === 0) return;
    const mode = fix ? ['-i'] : ['--dry-run', '-Werror'];
    await run('clang-format', [...mode, ...cpp], {env, quiet: true}).catch(report);
    if (!fix) await tidy(sources, toolchain).catch(report);
  };
  const checkWeb = async () => {
    if (web.length === 0) return;
    const mode = fix ? '--write' : '--check';
    await run(npmTool('prettier'), [mode, '--log-level=warn', ...web]).catch(report);
    if (fix) return;
    await run(npmTool('eslint'), ['--max-warnings=0', ...web]).catch(report);
    await run(npmTool('tsc'), []).catch(report);
  };
  announce(`clang-format, Prettier${fix ? '' : ', layers, clang-tidy, ESLint, tsc'}`);
  if (!fix) {
    for (const problem of layerProblems(readSources(root))) report(new SetupError(problem));
  }
  await Promise.all([checkCpp(), checkWeb()]);
});
