// The inputs of the kernels in js/runtime/kernels that the manifest does not describe: those without a
// native kernel, and those that hand their inputs to it as one list.

const ANY = ['float32', 'int32', 'bool', 'complex64', 'string'];
const INT = ['int32'];
const STRING = ['string'];

/** @type {Record<string, Record<string, string[]> | undefined>} The dtypes that each input takes. */
export const GLUE_INPUTS = {
  Draw: {image: ['float32', 'int32']},
  ExpandDims: {input: ANY},
  Identity: {x: ANY},
  RaggedGather: {paramsNestedSplits: INT, paramsDenseValues: ANY, indices: INT},
  RaggedTensorToTensor: {shape: INT, values: ANY, defaultValue: ANY, rowPartitionTensors: INT},
  Reshape: {x: ANY},
  StaticRegexReplace: {x: STRING},
  StringNGrams: {data: STRING, dataSplits: INT},
  StringSplit: {input: STRING, delimiter: STRING},
  StringToHashBucketFast: {input: STRING},
};
