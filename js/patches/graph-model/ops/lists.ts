// Tensor lists, which is how TensorFlow 2 holds a loop's results.
import * as tf from '@tensorflow/tfjs-core';

import type {Mend, Mends} from '../mend.js';

/** An element that was never set is zeros. */
const TensorListStack: Mend = () => ({
  instead([handle, givenShape], _outputs, context) {
    const list = context.getTensorList(handle.id);
    const given = givenShape.arraySync() as number | number[];
    const shapes = [list.tensors.find(Boolean)?.shape, list.elementShape, given];
    const shape = shapes.find((s): s is number[] => Array.isArray(s) && !s.includes(-1));
    if (!shape) throw new Error('no element is set, and their shape is unknown');
    const elements = Array.from(list.tensors, (x) => x ?? tf.zeros(shape, list.elementDtype));
    return elements.length > 0 ? tf.stack(elements) : tf.zeros([0, ...shape], list.elementDtype);
  },
});

/** tfjs copies an unset element as undefined, and then trips over that. It skips a hole. */
const TensorListResize: Mend = () => ({
  after(_inputs, [handle], context) {
    const {tensors} = context.getTensorList(handle.id);
    for (const [i, element] of tensors.entries()) if (!element) Reflect.deleteProperty(tensors, i);
    return handle;
  },
});

export const lists: Mends = {
  TensorListPopBack: () => ({after: ([handle], [element]) => [handle, element]}),
  TensorListResize,
  TensorListStack,
};
