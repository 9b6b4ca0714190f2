// What the C++ registry declares about each kernel, and the rows of the op table that test it.
import fs from 'node:fs';

import {tf} from '../support/backend.mjs';
import {rows} from '../support/table.mjs';

/** In the order of the bits of DTypes. */
export const DTYPES = ['float32', 'int32', 'bool', 'complex64', 'string'];

const natives = JSON.parse(fs.readFileSync(new URL('../../build/kernels.json', import.meta.url)));

function declare({inputs, attributes}) {
  const declared = inputs.map(({name, dtypes, arity}) => ({
    name,
    dtypes: DTYPES.filter((_, bit) => dtypes & (1 << bit)),
    required: arity !== 'optional',
  }));
  const isList = inputs[0]?.arity === 'list';
  return {
    attributes,
    input: (name) => (isList ? declared[0] : declared.find((input) => input.name === name)),
  };
}

const declarations = new Map(natives.map((kernel) => [kernel.name, declare(kernel)]));
const IN_GLUE = {attributes: [], input: () => ({dtypes: DTYPES, required: true})};
// A cast to the same dtype stays in the glue, which takes strings too.
declarations.set('Cast', {...IN_GLUE, attributes: ['dtype']});

/** {attributes, input(name)}. An input that the kernel ignores has no declaration. */
export const declarationOf = (kernel) => declarations.get(kernel) ?? IN_GLUE;

export const kernelNames = tf.getKernelsForBackend('wasmgrad').map(({kernelName}) => kernelName);

/** OPS=REGEX selects some kernels. */
export const selectedRows = rows.filter(({kernel}) => new RegExp(process.env.OPS).test(kernel));
