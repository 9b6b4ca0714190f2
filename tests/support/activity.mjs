// Tells in which way some code has run, without touching the code or its model.
import {tf} from './backend.mjs';

/**
 * Resolves to what `action` has done: how many ops it called outside a trace and inside one, how many
 * kernels ran on their own or as a dry run, and how many programs were compiled and run.
 */
export async function activityOf(action) {
  const counts = {ops: 0, tracedOps: 0, kernels: 0, dryRuns: 0, compilations: 0, programs: 0};
  const [engine, backend] = [tf.engine(), tf.backend()];
  const {module} = backend;
  const [{runKernel}, {exports}] = [engine, module];
  const counting = (f, nameOf) =>
    function (...args) {
      counts[nameOf(...args)]++;
      return f.apply(this, args);
    };
  engine.runKernel = counting(runKernel, () => (backend.tracer?.isDeferring ? 'tracedOps' : 'ops'));
  module.exports = {
    ...exports,
    run_kernel: counting(exports.run_kernel, (_, __, isDry) => (isDry ? 'dryRuns' : 'kernels')),
    compile_program: counting(exports.compile_program, () => 'compilations'),
    replay_program: counting(exports.replay_program, () => 'programs'),
  };
  try {
    await action();
    return counts;
  } finally {
    engine.runKernel = runKernel;
    module.exports = exports;
  }
}

/** How one call of a steady step runs: 'eager', 'deferred' or 'replayed'. */
export async function wayOf(action) {
  const {tracedOps, programs} = await activityOf(action);
  if (programs === 0) return 'eager';
  return tracedOps > 0 ? 'deferred' : 'replayed';
}
