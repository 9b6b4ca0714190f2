// Takes its settings from the query: threads (0 for the default), paths, and relaxed=false.
import {exercise, publish} from '/support/exercise.mjs';

const {tf} = globalThis;
const query = new URLSearchParams(location.search);
const threads = Number(query.get('threads') ?? 2);
if (threads > 0) tf.wasmgrad.setThreadsCount(threads);
if (query.has('paths')) tf.wasmgrad.setWasmPaths(query.get('paths'));
tf.env().set('WASMGRAD_RELAXED_SIMD', query.get('relaxed') !== 'false');
publish({...(await exercise(tf, tf.wasmgrad)), cores: navigator.hardwareConcurrency});
