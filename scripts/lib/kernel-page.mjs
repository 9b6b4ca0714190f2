// The text of docs/kernels.md.
import path from 'node:path';

import * as prettier from 'prettier';

import {DTYPES} from './kernel-list.mjs';
import {root} from './process.mjs';

/** @typedef {import('./kernel-list.mjs').KernelEntry} KernelEntry */

export const KERNEL_PAGE = path.join(root, 'docs/kernels.md');

/** @param {KernelEntry} kernel */
function describeInputs({inputs}) {
  /** @type {Map<string, string[]>} */
  const namesByLetters = new Map();
  for (const [name, dtypes] of inputs) {
    const letters = dtypes.length === DTYPES.length ? 'any' : dtypes.map(([c]) => c).join('');
    namesByLetters.set(letters, [...(namesByLetters.get(letters) ?? []), name]);
  }
  return [...namesByLetters].map(([letters, names]) => `${names.join(', ')}: \`${letters}\``);
}

/**
 * @param {KernelEntry[]} kernels
 * @returns {Promise<string>}
 */
export async function kernelPage(kernels) {
  const reasons = [...new Set(kernels.flatMap((k) => (k.gradient ? [] : (k.noGradient ?? []))))];
  const describeGradient = (/** @type {KernelEntry} */ {gradient, noGradient}) =>
    gradient ?? (noGradient ? `none (${reasons.indexOf(noGradient) + 1})` : '');
  const table = (/** @type {KernelEntry[]} */ entries) =>
    [
      '| Kernel | Inputs | Gradient |\n|-|-|-|',
      ...entries.map(
        (k) => `| \`${k.name}\` | ${describeInputs(k).join('; ')} | ${describeGradient(k)} |`,
      ),
    ].join('\n');
  const standard = kernels.filter((kernel) => kernel.standard);
  const added = kernels.filter((kernel) => !kernel.standard);

  const text = `# Kernels

<!-- Generated from the registry by \`npm run docs\`. -->

The backend has every kernel of tfjs's cpu backend. The letters are the dtypes that an input takes:
${DTYPES.map((dtype) => `\`${dtype[0]}\` ${dtype}`).join(', ')}.

| Gradient | Meaning |
|-|-|
| native | It runs on this backend's kernels, to [any order](gradients.md). |
| zero | The kernel is a step, a comparison or an index, and passes zeros back. |
| none | Asking for it throws. The number gives [the reason](#why-some-have-no-gradient). |
| (blank) | The kernel takes no float32 input. |

## tfjs's kernels (${standard.length})

${table(standard)}

## Kernels that tfjs lacks (${added.length})

Most compute gradients. The others run our own ops, or a tfjs op that stock tfjs composes of several kernels.

${table(added)}

## Why some have no gradient

${reasons.map((reason, i) => `${i + 1}. ${reason[0].toUpperCase()}${reason.slice(1)}.`).join('\n')}
`;
  const options = await prettier.resolveConfig(KERNEL_PAGE);
  return prettier.format(text, {...options, filepath: KERNEL_PAGE});
}
