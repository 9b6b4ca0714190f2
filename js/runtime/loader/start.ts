// Carries out a plan: loads its binary, and starts its workers.
import {platform} from '#platform';

import type {WasmModule} from '../module.js';
import {Pool} from '../threads/pool.js';
import {loadBinary, loadBinarySync} from './binary.js';
import type {Binary} from './binary.js';
import {messageOf} from '../errors.js';
import {WORKER_FILE} from './files.js';
import type {Variant} from './files.js';
import {dropRelaxedSimd, plannedVariant} from './plan.js';
import type {Fallbacks, Plan} from './plan.js';

export interface Runtime {
  readonly module: WasmModule;
  readonly variant: Variant;
  readonly maxHeapBytes: number;
  readonly fallbacks: Fallbacks;
  /** Undefined if there is one thread. */
  pool?: Pool;
}

function runtimeOf(plan: Plan, module: WasmModule): Runtime {
  const {maxHeapBytes, fallbacks} = plan;
  return {module, variant: plannedVariant(plan), maxHeapBytes, fallbacks};
}

/** A threaded binary runs as well without its pool, so no second binary is loaded. */
function fallBackToOneThread(runtime: Runtime, error: unknown): void {
  runtime.pool?.stop();
  runtime.pool = undefined;
  runtime.fallbacks.threads = `the workers did not start: ${messageOf(error)}`;
}

/** Resolves once every worker is running, or has been given up. */
export async function startRuntime(plan: Plan): Promise<Runtime> {
  // The workers' scripts load while the binary does.
  const {threads, places} = plan;
  const loading =
    threads > 1 ? Pool.load(threads, platform.spawners(places[WORKER_FILE])) : undefined;
  const settled = loading?.catch(() => undefined);
  let binary: Binary;
  try {
    binary = await loadBinary(plan).catch((error) => {
      dropRelaxedSimd(plan, error);
      return loadBinary(plan);
    });
  } catch (error) {
    void settled?.then((pool) => pool?.stop());
    throw error;
  }

  const runtime = runtimeOf(plan, binary);
  try {
    runtime.pool = await loading;
    await runtime.pool?.serve(binary);
  } catch (error) {
    fallBackToOneThread(runtime, error);
  }
  return runtime;
}

/**
 * For Node. The calling thread can run kernels at once, and each worker joins in when it has
 * started, even if the event loop never turns.
 */
export function startRuntimeSync(plan: Plan): Runtime {
  let binary: Binary;
  try {
    binary = loadBinarySync(plan);
  } catch (error) {
    dropRelaxedSimd(plan, error);
    binary = loadBinarySync(plan);
  }

  const runtime = runtimeOf(plan, binary);
  if (plan.threads > 1) {
    const onFailure = (error: unknown): void => fallBackToOneThread(runtime, error);
    try {
      runtime.pool = new Pool(plan.threads);
      runtime.pool.startInBackground(platform.spawners(undefined)[0], binary, onFailure);
    } catch (error) {
      onFailure(error);
    }
  }
  return runtime;
}
