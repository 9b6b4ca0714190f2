// The specs of tfjs-core that assert wrong mathematics, or a limit that this backend lifts.
// `pinnedBy` names the example in docs/differences.md that is tested for the right behaviour.
// `mendedBy` names a patch instead, which changes the answer on every backend.

const MIRROR_PAD = {
  reason: 'it drops the gradient of the mirrored elements',
  pinnedBy: 'mirrorPad',
};
const INTEGER_DIVISION = {
  reason: 'it wants a slope from floorDiv, which is a step function',
  pinnedBy: 'floorDiv',
};
const POOL_1X1 = {
  reason: 'it wants the stride and the padding to be ignored',
  pinnedBy: 'pool with a 1x1 window',
};
const POOL_1X1_CALL = 'x=[2,2,3] f=[1,1] s=2 p=1 fractional outputs default rounding';
const TIES = {
  reason: 'it gives each tied element the whole gradient, so max(x, x) would have the slope 2',
  pinnedBy: 'max and min at a tie',
};
const TIED_CALLS = [
  '1D, ties',
  'ties, 2D, axes=-1, keepDims=false',
  'ties, 3D, axes=[1, 2], keepDims=false',
  'ties, 4D, axes=[1, 2, 3], keepDims=false',
  'ties, 4D, axes=[2, 3], keepDims=true',
];
const ADADELTA = {
  reason: 'it divides by the accumulator of the step before',
  mendedBy: 'optimizer-updates',
};
const MOMENTUM = {
  reason: "it wants `dispose` to leave the learning rate's tensor behind",
  mendedBy: 'optimizer-updates',
};

export const EXCEPTIONS = [
  {spec: 'AdadeltaOptimizer basic', ...ADADELTA},
  {spec: 'AdadeltaOptimizer Save, load weights and continue training', ...ADADELTA},
  {spec: 'MomentumOptimizer basic', ...MOMENTUM},
  {spec: 'MomentumOptimizer basic - with Nesterov', ...MOMENTUM},
  {spec: 'mirrorPad grad', ...MIRROR_PAD},
  {spec: 'mirrorPad gradient with clones', ...MIRROR_PAD},
  {
    spec: 'avgPool gradient x=[3,3,1] f=[3,3] s=1 p=explicit',
    reason: 'it divides by the whole window, though the forward pass does not count the padding',
    pinnedBy: 'avgPool with padding',
  },
  {spec: 'div gradient: Tensor1D with int32', ...INTEGER_DIVISION},
  {spec: 'div gradient: 1d<int32> with 1d<bool>', ...INTEGER_DIVISION},
  ...['max', 'min'].flatMap((op) =>
    TIED_CALLS.map((call) => ({spec: `${op} ${op} gradient: ${call}`, ...TIES})),
  ),
  {spec: `pool max ${POOL_1X1_CALL}`, ...POOL_1X1},
  {spec: `pool avg ${POOL_1X1_CALL}`, ...POOL_1X1},
  {
    spec: 'depthwiseConv2d gradients throws error on dilations > 1',
    reason: 'a dilated convolution has a gradient here',
    pinnedBy: 'dilated depthwiseConv2d',
  },
  {
    spec: 'gradients errors if relevant ops are missing grads',
    reason: 'it takes logicalAnd as an op without a gradient, and here that passes zero',
    pinnedBy: 'logical ops',
  },
];
