// What the C++ registry declares about each kernel, and the rows of the op table that test it.
import {readManifest} from '../../scripts/lib/manifest.mjs';
import {tf} from '../support/backend.mjs';
import {rows} from '../support/table.mjs';

export const {dtypes: DTYPES, kernels: natives} = readManifest();

function declare({inputs, attributes}) {
  const declared = inputs.map(({name, dtypes, arity}) => ({
    name,
    dtypes,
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
