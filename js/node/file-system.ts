// Saves and loads a model in tfjs's format: model.json, and the weight files that it names.
import fs from 'node:fs';
import path from 'node:path';
import {fileURLToPath, pathToFileURL} from 'node:url';

import {io} from '@tensorflow/tfjs-core';

import {messageOf} from '../loader/failure.js';
import {readWeights} from './weight-files.js';

const SCHEME = 'file://';
const MODEL_FILE = 'model.json';
const WEIGHTS_FILE = 'weights.bin';

function readModelJson(file: string): io.ModelJSON {
  const text = new TextDecoder().decode(fs.readFileSync(file));
  let json: Partial<io.ModelJSON> | null;
  try {
    json = JSON.parse(text) as typeof json;
  } catch (cause) {
    throw new Error(`it is cut short, or is not JSON in UTF-8: ${messageOf(cause)}`, {cause});
  }
  if (!json?.modelTopology) throw new Error('it has no modelTopology, so it is not a tfjs model');
  return json as io.ModelJSON;
}

async function load(place: string): Promise<io.ModelArtifacts> {
  const isFolder = fs.existsSync(place) && fs.statSync(place).isDirectory();
  const file = isFolder ? path.join(place, MODEL_FILE) : place;
  try {
    // The reads are synchronous, so that a save by this process cannot come between them.
    return await io.getModelArtifactsForJSON(readModelJson(file), (manifest) =>
      Promise.resolve(readWeights(manifest, path.dirname(file))),
    );
  } catch (cause) {
    throw new Error(`Cannot load ${file}: ${messageOf(cause)}`, {cause});
  }
}

/** Moves both files of a model into the folder, or neither. */
function replaceModel(staging: string, folder: string): void {
  const modelFile = path.join(folder, MODEL_FILE);
  const backup = path.join(staging, 'earlier.json');
  const hadModel = fs.existsSync(modelFile);
  if (hadModel) fs.copyFileSync(modelFile, backup);
  fs.renameSync(path.join(staging, MODEL_FILE), modelFile);
  try {
    fs.renameSync(path.join(staging, WEIGHTS_FILE), path.join(folder, WEIGHTS_FILE));
  } catch (error) {
    if (hadModel) fs.renameSync(backup, modelFile);
    else fs.rmSync(modelFile);
    throw error;
  }
}

async function save(folder: string, artifacts: io.ModelArtifacts): Promise<io.SaveResult> {
  const {weightData = [], weightSpecs = [], ...description} = artifacts;
  let staging: string | undefined;
  try {
    if (weightSpecs.length > 0 && !artifacts.weightData) {
      throw new Error('a model that was loaded with streamWeights keeps no weights to save');
    }
    const modelArtifactsInfo = io.getModelArtifactsInfoForJSON(artifacts);
    const weightsManifest = [{paths: [WEIGHTS_FILE], weights: weightSpecs}];
    const contents = {
      [MODEL_FILE]: JSON.stringify({...description, weightsManifest}),
      [WEIGHTS_FILE]: [weightData].flat().map((buffer) => new Uint8Array(buffer)),
    };
    await fs.promises.mkdir(folder, {recursive: true});
    staging = await fs.promises.mkdtemp(path.join(folder, '.saving-'));
    for (const [name, data] of Object.entries(contents)) {
      await fs.promises.writeFile(path.join(staging, name), data, {flush: true});
    }
    replaceModel(staging, folder);
    return {modelArtifactsInfo};
  } catch (cause) {
    throw new Error(`Cannot save to ${folder}: ${messageOf(cause)}`, {cause});
  } finally {
    if (staging) await fs.promises.rm(staging, {recursive: true, force: true});
  }
}

/** Saves a model to a folder. Loads one from its JSON file, or from the folder of a model.json. */
export function fileSystem(place: string): Required<io.IOHandler> {
  if (typeof place !== 'string') {
    throw new Error(
      'io.fileSystem takes one path. Convert a .pb model with tensorflowjs_converter',
    );
  }
  const absolute = path.resolve(place);
  return {load: () => load(absolute), save: (artifacts) => save(absolute, artifacts)};
}

/**
 * In tfjs-node a plain path follows file://, but pathToFileURL writes a space as %20. So escapes
 * are decoded only if that function could have written them, and no folder has them in its name.
 */
function pathOf(url: string): string {
  const literal = url.slice(SCHEME.length);
  const throughLastEscape = /^.*%[^\\/]*/.exec(literal)?.[0];
  if (throughLastEscape && fs.existsSync(throughLastEscape)) return literal;
  try {
    const decoded = fileURLToPath(url);
    return pathToFileURL(decoded).href === url ? decoded : literal;
  } catch {
    return literal;
  }
}

/** tfjs asks every router about a URL, and expects null from those that do not serve it. */
export function fileRouter(url: string | string[]): io.IOHandler {
  const isFile = typeof url === 'string' && url.startsWith(SCHEME);
  return isFile ? fileSystem(pathOf(url)) : (null as unknown as io.IOHandler);
}
