// Regenerates docs/kernels.md from the built package.
import fs from 'node:fs';

import {listKernels} from './lib/kernel-list.mjs';
import {KERNEL_PAGE, kernelPage} from './lib/kernel-page.mjs';
import {main} from './lib/process.mjs';

await main(async () => fs.writeFileSync(KERNEL_PAGE, await kernelPage(await listKernels())));
