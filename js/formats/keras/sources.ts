// Tells which sources are for the reader. The entry /tfjs asks this before it loads the reader.
import type {io} from '@tensorflow/tfjs-core';

/** A model.json, or a place of tfjs's own, such as indexeddb://. */
export const isOfTfjs = (place: string): boolean =>
  /^[^?#]*\.json($|[?#])|^(?!https?:|file:)\w\w+:\/\//i.test(place);

export const hasKerasName = (place: string): boolean =>
  !isOfTfjs(place) && /\.(keras|h5|hdf5|zip)($|[?#&])|saved_model\.pb$/i.test(place);

interface Topology {
  keras_version?: unknown;
  model_config?: Topology;
  module?: unknown;
}

/** The output of Keras 3's `to_json` has no version, but its inputs have a `batch_shape`. */
export function isFromKeras3({modelTopology}: io.ModelArtifacts): boolean {
  const topology = (modelTopology ?? {}) as Topology;
  const version = topology.keras_version ?? topology.model_config?.keras_version;
  if (typeof version === 'string') return version.startsWith('3.');
  return Boolean(topology.module) && JSON.stringify(topology).includes('"batch_shape"');
}

/** Whether a model was saved with the optimizer, or a loss or a metric, that only the reader has. */
export const trainsAsInKeras = ({trainingConfig}: io.ModelArtifacts): boolean =>
  /KerasOptimizer|\(|root_mean|cosine_similarity|top_k/.test(JSON.stringify(trainingConfig ?? {}));
