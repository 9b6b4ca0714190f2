// Writes build/compile_commands.json, where clangd looks for it. clang-tidy reads it too.
import fs from 'node:fs';
import path from 'node:path';

import {treeFolder} from './native.mjs';
import {root, run} from './process.mjs';

export const compileCommandsFolder = path.join(root, 'build');

/**
 * CMake's own list calls em++, which adds the target and the system headers. Clang's tools do not
 * know that, so this list spells those options out. It needs a configured `simd` tree.
 * @param {import('./toolchain.mjs').Toolchain} toolchain
 */
export async function writeCompileCommands({env}) {
  const [source, target] = [treeFolder('simd'), compileCommandsFolder].map((folder) =>
    path.join(folder, 'compile_commands.json'),
  );
  if (fs.existsSync(target) && fs.statSync(target).mtimeMs > fs.statSync(source).mtimeMs) return;

  const query = ['--cflags', '-fwasm-exceptions', '-Wno-version-check'];
  const printed = await run('em++', query, {env, quiet: true});
  // The -mllvm options concern code generation, and clang refuses one beside -fwasm-exceptions.
  const options = `${printed.replace(/-mllvm \S+/g, '').trim()} -Wno-unknown-warning-option`;
  /** @type {{command: string}[]} */
  const entries = JSON.parse(fs.readFileSync(source, 'utf8'));
  for (const entry of entries) {
    entry.command = entry.command.replace(
      /^.*?\/em(cc|\+\+)"? /,
      (_, language) => `clang${language === 'cc' ? '' : '++'} ${options} `,
    );
    // Only em++ knows this option, which it turns into two macros.
    entry.command = entry.command.replace(' -msse2 ', ' -D__SSE__=1 -D__SSE2__=1 ');
  }
  fs.writeFileSync(target, JSON.stringify(entries, null, 2));
}
