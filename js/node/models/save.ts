// Saves a model so that its folder holds a whole model at every moment, the earlier or the new one.
//
// Two files cannot be replaced at once, so a save goes through these renames:
//
//   1. The weights get an interim name, which no model.json has.
//   2. A model.json that names them replaces the earlier one. The new model is now in place.
//   3. weights.bin, which nothing names any more, is replaced.
//   4. A model.json that names weights.bin replaces that of step 2, and the interim file goes.
import {randomUUID} from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';

import {io} from '@tensorflow/tfjs-core';

import {messageOf} from '../../runtime/errors.js';
import {codeOf, withStaging} from './staging.js';

export const MODEL_FILE = 'model.json';
const WEIGHTS_FILE = 'weights.bin';
const INTERIM_WEIGHTS = /^weights\.saving-[\da-f-]{36}\.bin$/;
/** Windows refuses to rename over a file while a load or a virus scanner has it open. */
const [BUSY_CODES, BUSY_RETRIES, BUSY_PAUSE_MS] = [['EPERM', 'EBUSY'], 40, 50];

/** The last save of each folder that this process has begun, or has queued. */
const queues = new Map<string, Promise<void>>();

async function rename(from: string, to: string): Promise<void> {
  for (let retries = BUSY_RETRIES; ; retries--) {
    try {
      return await fs.promises.rename(from, to);
    } catch (error) {
      if (retries === 0 || !BUSY_CODES.includes(codeOf(error) ?? '')) throw error;
      await sleep(BUSY_PAUSE_MS);
    }
  }
}

/** Gives the file the permissions and the owner of the one that it will replace, as far as it may. */
async function write(file: string, data: string | Buffer | Uint8Array[], like?: fs.Stats) {
  await fs.promises.writeFile(file, data, {flush: true, mode: like?.mode});
  if (!like) return;
  await fs.promises.chown(file, like.uid, like.gid).catch(() => undefined);
  await fs.promises.chmod(file, like.mode).catch(() => undefined);
}

/** A rename, and the rename that takes it back. */
type Step = Record<'forward' | 'back', [from: string, to: string]>;

const move = (from: string, to: string): Step => ({forward: [from, to], back: [to, from]});

/** If a step fails, takes back the earlier ones. That passes through whole models only. */
async function takeSteps(steps: Step[]): Promise<void> {
  const taken: Step[] = [];
  try {
    for (const step of steps) {
      await rename(...step.forward);
      taken.unshift(step);
    }
  } catch (error) {
    for (const step of taken) await rename(...step.back);
    throw error;
  }
}

async function replaceModel(folder: string, staging: string, artifacts: io.ModelArtifacts) {
  const {weightData = [], weightSpecs = [], ...description} = artifacts;
  const weights = [weightData].flat().map((buffer) => new Uint8Array(buffer));
  const jsonFor = (name: string): string =>
    JSON.stringify({...description, weightsManifest: [{paths: [name], weights: weightSpecs}]});
  const staged = (name: string): string => path.join(staging, name);
  const interimName = `weights.saving-${randomUUID()}.bin`;
  const [modelFile, weightsFile] = [MODEL_FILE, WEIGHTS_FILE].map((name) =>
    path.join(folder, name),
  );
  const [earlierModel, earlierWeights] = [modelFile, weightsFile].map((file) =>
    fs.statSync(file, {throwIfNoEntry: false}),
  );
  if (earlierWeights?.isDirectory()) throw new Error(`${weightsFile} is a folder`);

  await write(staged(WEIGHTS_FILE), weights, earlierWeights ?? earlierModel);
  // Some file systems have no hard links.
  await fs.promises
    .link(staged(WEIGHTS_FILE), staged(interimName))
    .catch(() => write(staged(interimName), weights, earlierWeights ?? earlierModel));
  await write(staged('interim.json'), jsonFor(interimName), earlierModel);
  await write(staged(MODEL_FILE), jsonFor(WEIGHTS_FILE), earlierModel);
  if (earlierModel) await write(staged('earlier.json'), fs.readFileSync(modelFile), earlierModel);

  const commit = move(staged('interim.json'), modelFile);
  if (earlierModel) commit.back = [staged('earlier.json'), modelFile];
  await takeSteps([
    move(staged(interimName), path.join(folder, interimName)),
    commit,
    ...(earlierWeights ? [move(weightsFile, staged('earlier.bin'))] : []),
    move(staged(WEIGHTS_FILE), weightsFile),
    move(staged(MODEL_FILE), modelFile),
  ]);

  // A killed save may have left interim weights too. What stays now is left to the next save.
  for (const name of await fs.promises.readdir(folder).catch(() => [])) {
    if (!INTERIM_WEIGHTS.test(name)) continue;
    await rename(path.join(folder, name), staged(name)).catch(() => undefined);
  }
}

/** Saves of one folder take effect in the order of their calls. */
function enqueue(folder: string, save: () => Promise<void>): Promise<void> {
  const last = (queues.get(folder) ?? Promise.resolve()).then(save, save);
  queues.set(folder, last);
  return last.finally(() => queues.get(folder) === last && queues.delete(folder));
}

export async function saveModel(
  folder: string,
  artifacts: io.ModelArtifacts,
): Promise<io.SaveResult> {
  try {
    if (artifacts.weightSpecs?.length && !artifacts.weightData) {
      throw new Error('a model that was loaded with streamWeights keeps no weights to save');
    }
    const modelArtifactsInfo = io.getModelArtifactsInfoForJSON(artifacts);
    await enqueue(folder, async () => {
      await fs.promises.mkdir(folder, {recursive: true});
      await withStaging(folder, (staging) => replaceModel(folder, staging, artifacts));
    });
    return {modelArtifactsInfo};
  } catch (cause) {
    throw new Error(`Cannot save to ${folder}: ${messageOf(cause)}`, {cause});
  }
}
