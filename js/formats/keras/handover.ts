// Hands a finished model to tfjs's `loadLayersModel`, as an IOHandler must.
//
// tfjs would copy real artifacts several times over, and would split a layer that two nested models
// share. So the topology only names a class whose `fromConfig` calls back to build the model.
import {serialization} from '@tensorflow/tfjs-core';
import type {io} from '@tensorflow/tfjs-core';

import {registered} from './part.js';

type Build = () => object;

/** If the artifacts are stored and loaded elsewhere, tfjs shows this name as an unknown layer. */
const CLASS_NAME = 'A Keras file, which only kerasFile can load';

class Handover {
  static className = CLASS_NAME;
  /** They are weak, so that a file's bytes are freed together with its artifacts. */
  static readonly builds: WeakRef<Build>[] = [];

  static fromConfig(type: typeof Handover, {index}: {index: number}): object {
    const build = type.builds[index]?.deref();
    if (!build)
      throw new Error('The artifacts of kerasFile cannot be copied. Save the model instead');
    return build();
  }
}

export function artifactsFor(build: Build): io.ModelArtifacts {
  if (!registered(CLASS_NAME)) serialization.registerClass(Handover as never);
  const {builds} = registered(CLASS_NAME)![0] as unknown as typeof Handover;
  const index = builds.push(new WeakRef(build)) - 1;
  return {modelTopology: {class_name: CLASS_NAME, config: {index}, [Symbol('build')]: build}};
}
