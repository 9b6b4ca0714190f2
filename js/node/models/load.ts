// Loads a model from files, also while another process saves over it.
import fs from 'node:fs';
import path from 'node:path';

import {io} from '@tensorflow/tfjs-core';

import {messageOf} from '../../runtime/errors.js';
import {MODEL_FILE} from './save.js';
import {readWeights} from './weight-files.js';

const MOST_ATTEMPTS = 100;

function parseModelJson(bytes: Buffer): io.ModelJSON {
  let json: Partial<io.ModelJSON> | null;
  try {
    json = JSON.parse(new TextDecoder('utf-8', {fatal: true}).decode(bytes)) as typeof json;
  } catch (cause) {
    throw new Error(`it is cut short, or is not JSON in UTF-8: ${messageOf(cause)}`, {cause});
  }
  if (json?.modelTopology || json?.weightsManifest) return json as io.ModelJSON;
  throw new Error('it has neither modelTopology nor weightsManifest, so it is not a tfjs model');
}

/** While a file is open, no other can have its number. */
function isReplaced(file: string, descriptor: number): boolean {
  const opened = fs.fstatSync(descriptor, {bigint: true});
  const present = fs.statSync(file, {bigint: true});
  return opened.ino !== present.ino || opened.mtimeNs !== present.mtimeNs;
}

type Contents = [io.ModelJSON, ReturnType<typeof readWeights>];

/**
 * A save replaces model.json before it touches a file that model.json names. So if model.json is
 * still the same afterwards, the weights that were read are its own. If not, this gives undefined.
 */
function readOnce(file: string): Contents | undefined {
  const descriptor = fs.openSync(file, 'r');
  try {
    const json = parseModelJson(fs.readFileSync(descriptor));
    const weights = readWeights(json.weightsManifest ?? [], path.dirname(file));
    return isReplaced(file, descriptor) ? undefined : [json, weights];
  } catch (error) {
    if (isReplaced(file, descriptor)) return undefined;
    throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}

/** `place` is a model's JSON file, or the folder of a model.json. */
export async function loadModel(place: string): Promise<io.ModelArtifacts> {
  const isFolder = fs.existsSync(place) && fs.statSync(place).isDirectory();
  const file = isFolder ? path.join(place, MODEL_FILE) : place;
  try {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const [json, weights] = readOnce(file) ?? [];
      if (json) return await io.getModelArtifactsForJSON(json, () => Promise.resolve(weights!));
    }
    throw new Error(`another process saved over it during each of ${MOST_ATTEMPTS} attempts`);
  } catch (cause) {
    throw new Error(`Cannot load ${file}: ${messageOf(cause)}`, {cause});
  }
}
