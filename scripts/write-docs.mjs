// Regenerates docs/kernels.md and the table of docs/patches.md from the built package.
import fs from 'node:fs';

import {listKernels} from './lib/kernel-list.mjs';
import {KERNEL_PAGE, kernelPage} from './lib/kernel-page.mjs';
import {listPatches, PATCH_PAGE, patchPage} from './lib/patch-page.mjs';
import {main} from './lib/process.mjs';

// The tests have no types, so the op table is imported in a way that tsc does not follow.
const OP_TABLE = new URL('../tests/support/table.mjs', import.meta.url).href;

await main(async () => {
  fs.writeFileSync(PATCH_PAGE, patchPage(listPatches()));
  const {rows} = await import(OP_TABLE);
  fs.writeFileSync(KERNEL_PAGE, await kernelPage(await listKernels(rows)));
});
