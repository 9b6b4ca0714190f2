// The reader of Keras's files. It is bundled on its own, with its libraries, and loaded on demand.
import {dispose, engine, io, ready} from '@tensorflow/tfjs-core';

import {registerLayers} from '../../layers/index.js';
import {messageOf} from '../../runtime/errors.js';
import {copyOf, download, roomUnder} from './bytes.js';
import type {RoomCheck} from './bytes.js';
import {fromBytes, fromConverter, NoKerasFile, SAVED_MODEL} from './files.js';
import {artifactsFor} from './handover.js';
import type {Host, KerasOptions, KerasSource} from './host.js';
import {leavesOf} from './json.js';
import type {Json} from './json.js';
import {buildModel} from './models.js';
import {defineSaved} from './objectives.js';
import {registerOptimizer} from './optimizer.js';
import {isFromKeras3, isOfTfjs} from './sources.js';
import type {StoredModel} from './stored.js';
import {compileAsStored} from './training.js';
import {loadWeights} from './weights.js';

/** Reads a file of the local disk. It gives undefined for a place that is not one. */
export type LocalReader = (place: string, checkRoom: RoomCheck) => StoredModel | undefined;

function explained(cause: unknown, title: string): Error {
  // JavaScript's own errors come from a field of the wrong type, or from nesting without end.
  const isOwn = cause instanceof TypeError || cause instanceof RangeError;
  const hint =
    isOwn && !/fetch|network|load failed/i.test(cause.message) ? 'it may be damaged: ' : '';
  const error = new Error(`Cannot load ${title}: ${hint}${messageOf(cause)}`, {cause});
  return Object.assign(error, {isOtherFile: cause instanceof NoKerasFile});
}

function modelFrom(
  stored: StoredModel,
  title: string,
  options: KerasOptions,
  {shared}: Host,
): object {
  const {isKeras3, weights} = stored;
  const variables = () => Object.values(engine().registeredVariables);
  const before = new Set(variables());
  try {
    const settings = {shared, isKeras3, asFloat32: !!options.asFloat32, hasWeights: !!weights};
    const {part, obstacles} = buildModel(stored.model, settings);
    if (weights) loadWeights(part, weights, isKeras3);
    const warn = (message: string) =>
      console.warn(`wasmgrad: ${title} has loaded, but ${message}.`);
    compileAsStored(part, stored, obstacles, shared, warn);
    return part.layer;
  } catch (cause) {
    dispose(variables().filter((variable) => !before.has(variable)));
    throw explained(cause, title);
  }
}

/** A model.json. Only that of Keras 3 is read here. One that we saved may name our losses. */
function fromArtifacts(
  given: io.ModelArtifacts,
  options: KerasOptions,
  host: Host,
): io.ModelArtifacts {
  if (!isFromKeras3(given)) {
    const {loss, metrics} = given.trainingConfig ?? {};
    const namesIn = (tree: unknown) => leavesOf(tree, () => false).filter(Boolean);
    defineSaved(namesIn(loss), 'loss', host.shared.training);
    defineSaved(namesIn(metrics), 'metric', host.shared.training);
    return given;
  }
  const {modelTopology, weightData, weightSpecs = [], userDefinedMetadata} = given;
  const artifacts = artifactsFor(() => {
    const tensors = weightData && io.decodeWeights(weightData, weightSpecs);
    try {
      return modelFrom(fromConverter(modelTopology as Json, tensors), 'model.json', options, host);
    } finally {
      dispose(tensors);
    }
  });
  return {...artifacts, userDefinedMetadata};
}

function titleOf(source: Exclude<KerasSource, io.IOHandler | URL>): string {
  // A query may hold a key, and a data: URL holds the whole file.
  if (typeof source === 'string')
    return source.replace(/(?<=^https?:[^?]*)\?.*|(?<=^data:).*/s, '');
  return (source as File).name ?? 'the Keras file';
}

export async function load(
  given: KerasSource,
  options: KerasOptions,
  host: Host,
  readLocal?: LocalReader,
): Promise<io.ModelArtifacts> {
  await ready();
  registerLayers(host.shared);
  registerOptimizer(host.shared);
  const source = typeof given === 'object' && 'href' in given ? given.href : given;
  if (typeof source === 'string' ? isOfTfjs(source) : 'load' in source) {
    const [handler = io.http(source as string, options)] =
      typeof source === 'string' ? io.getLoadHandlers(source, options) : [source as io.IOHandler];
    return fromArtifacts(await handler.load!(), options, host);
  }

  const file = source as Exclude<KerasSource, io.IOHandler | URL>;
  const title = titleOf(file);
  const checkRoom = roomUnder(host.memoryLimit);
  let stored: StoredModel;
  try {
    if (/\.pb$/i.test(title)) throw new Error(SAVED_MODEL);
    stored =
      typeof file === 'string'
        ? (readLocal?.(file, checkRoom) ??
          fromBytes(await download(file, options, checkRoom), checkRoom))
        : fromBytes(await copyOf(file, checkRoom), checkRoom);
  } catch (cause) {
    throw (cause as Error | undefined)?.name === 'AbortError' ? cause : explained(cause, title);
  }
  options.onProgress?.(1);
  return artifactsFor(() => modelFrom(stored, title, options, host));
}
