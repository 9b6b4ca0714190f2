// Follows the classic scripts of tfjs and of the backend, in a page or a worker.
import('/exercise.mjs').then(async ({exercise, publish}) => {
  const {tf} = globalThis;
  const name = tf.wasm ? 'wasm' : 'wasmgrad';
  tf[name].setThreadsCount(2);
  publish(await exercise(tf, tf[name], name));
});
