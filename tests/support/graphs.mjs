// Small graph models, written by hand.

/** A graph on the input `x`. Each node is [name, op, inputs]. The last is the output. */
export function graphTopology(constants, nodes) {
  return {
    versions: {producer: 1},
    node: [
      {name: 'x', op: 'Placeholder', attr: {dtype: {type: 'DT_FLOAT'}}},
      ...constants.map((name) => ({name, op: 'Const'})),
      ...nodes.map(([name, op, input]) => ({name, op, input})),
    ],
  };
}
