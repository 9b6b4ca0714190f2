// Refuses a node with an attribute that neither tfjs nor a mend honours.
import {boolAttr, integerAttr, isChannelsFirst, listAttr, textAttr} from './graph.js';
import type {GraphNode} from './graph.js';
import {canFuse} from './ops/windows.js';

/** These decide a result, and every op that has one honours it, within the limits below. */
const HONOURED = `adj_x adj_y align_corners alpha axis batch_dim batch_dims begin_mask beta bias
  binary_output block_size body clear_after_read cond constant_value data_format depth_radius dilation
  dilations dynamic_size element_shape ellipsis_mask else_branch end_mask epsilon equation exclusive
  explicit_paddings exponential_avg_factor extrapolation_value fill_mode frame_name fused_ops
  half_pixel_centers identical_element_shapes include_batch_in_index incompatible_shape_error
  interpolation is_constant is_training keep_dims ksize leakyrelu_alpha left_pad max message method
  min mode N narrow_range new_axis_mask ngram_widths num_args num_bits num_buckets num_elements
  num_split pad_to_max_output_size pad_width padding pattern preserve_short_sequences rates
  replace_global reverse rewrite right_pad seed seed2 separator seq_dim shape shrink_axis_mask
  skip_empty sorted squeeze_dims stride strides summarize then_branch transpose_a transpose_b
  bad_indices_policy filter_format Truncate`;

/** These are hints, names, checks, or facts that follow from the inputs. They change no result. */
const HARMLESS = `container element_shape_except0 first_n grad_a grad_b grad_x grad_y num
  num_host_args output_shapes parallel_iterations resize_if_index_out_of_bounds shared_name
  sparse_gradient tensor_array_name use_cudnn_on_gpu use_node_name_sharing validate_indices`;

const KNOWN = new Set(`${HONOURED} ${HARMLESS}`.split(/\s+/));

const leavesOuterAxes = (node: GraphNode, name: string): boolean => {
  const sizes = listAttr(node, name);
  const channels = isChannelsFirst(node) ? sizes[1] : sizes.at(-1);
  return sizes.length < 4 || (sizes[0] === 1 && channels === 1);
};

/** The attributes of which only some values are honoured. */
const LIMITS: Record<string, ((node: GraphNode, name: string) => boolean) | undefined> = {
  bad_indices_policy: (node, name) => textAttr(node, name) !== 'IGNORE',
  data_format: (node, name) => /^(N(D?H)?WC|NC(D?H)?W)$/i.test(textAttr(node, name)),
  dilations: leavesOuterAxes,
  filter_format: (node, name) => textAttr(node, name) === 'HWIO',
  fused_ops: (node) => canFuse((node.attrParams.fusedOps?.value ?? []) as string[]),
  ksize: leavesOuterAxes,
  strides: leavesOuterAxes,
  Truncate: (node, name) => !boolAttr(node, name) || integerAttr(node, 'DstT') !== null,
};

export function checkAttributes(node: GraphNode): void {
  // The executor never runs a constant or an input.
  if (node.op === 'Const' || node.op === 'Placeholder') return;
  for (const [name, raw] of Object.entries(node.rawAttrs ?? {})) {
    // A leading underscore marks a note of TensorFlow's optimizer. Tensors carry their own types.
    const isType = raw?.type !== undefined || (raw?.list && /^(T|U$)/.test(name));
    if (name.startsWith('_') || isType) continue;
    if (!KNOWN.has(name)) throw new Error(`the attribute ${name} is not supported`);
    if (LIMITS[name]?.(node, name) === false) {
      throw new Error(`this value of the attribute ${name} is not supported`);
    }
  }
}
