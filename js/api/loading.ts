// `loadLayersModel` of the entry /tfjs, which also reads Keras's own files.
import * as tf from '@tensorflow/tfjs';

import type {KerasOptions, KerasSource} from '../formats/keras/host.js';
import {hasKerasName, isFromKeras3, isOfTfjs, trainsAsInKeras} from '../formats/keras/sources.js';
import {messageOf} from '../runtime/errors.js';

type Loader<T> = (source: KerasSource, options?: KerasOptions) => T;

interface Topology {
  keras_version?: unknown;
  model_config?: Topology;
  config?: object;
}

/** tfjs hides from a model's `fromConfig` which library wrote the file. This passes it on. */
function withOrigin(topology: Topology): Topology {
  const model = topology.model_config ?? topology;
  const version = topology.keras_version ?? model.keras_version;
  if (typeof version !== 'string' || !model.config) return topology;
  const config = Array.isArray(model.config) ? {layers: model.config} : model.config;
  return {...model, config: {...config, is_from_keras: !version.startsWith('tfjs')}};
}

const isContents = (source: object): boolean => 'byteLength' in source || 'arrayBuffer' in source;

/** A name such as /download?id=7 does not tell. tfjs tries first, and fails in these ways. */
const mayBeKeras = (place: string, error: unknown): boolean =>
  !isOfTfjs(place) &&
  /^(file|blob|data):|Failed to parse model JSON/.test(place + messageOf(error));

export function loaderWith(kerasFile: Loader<tf.io.IOHandler>): Loader<Promise<tf.LayersModel>> {
  return async (given, options) => {
    const source = typeof given === 'object' && given && 'href' in given ? given.href : given;
    const asKeras = (file: KerasSource) => tf.loadLayersModel(kerasFile(file, options), options);
    const isName = typeof source === 'string';
    if (isName ? hasKerasName(source) : source && isContents(source)) return asKeras(source);

    const handlers = isName ? tf.io.getLoadHandlers(source, options) : [source as tf.io.IOHandler];
    const [handler = tf.io.http(source as string, options)] = handlers;
    // tfjs has a message for both mistakes.
    if (handlers.length > 1 || !handler.load) return tf.loadLayersModel(source as string, options);
    let artifacts: tf.io.ModelArtifacts;
    try {
      artifacts = await handler.load();
    } catch (error) {
      if (!isName || !mayBeKeras(source, error)) throw error;
      return asKeras(source).catch((other: {isOtherFile?: boolean}) => {
        throw other.isOtherFile ? error : other;
      });
    }
    if (!artifacts.modelTopology) throw new Error('The file has no modelTopology');
    if (isFromKeras3(artifacts)) return asKeras(tf.io.fromMemory(artifacts));
    const modelTopology = withOrigin(artifacts.modelTopology as Topology);
    const marked = tf.io.fromMemory({...artifacts, modelTopology});
    return trainsAsInKeras(artifacts) ? asKeras(marked) : tf.loadLayersModel(marked, options);
  };
}
