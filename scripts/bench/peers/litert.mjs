// Runs the exported networks on LiteRT.js, which is fetched on demand and has no types here.
import fs from 'node:fs';
import path from 'node:path';
import vm from 'node:vm';

import {networkInput, networkName, networkTimer} from '../cases/models.mjs';

/**
 * LiteRT.js is made for browsers. In Node it runs once it finds the globals of a worker.
 * @param {NodeJS.Require} requirePeer
 */
async function load(requirePeer) {
  const folder = path.join(path.dirname(requirePeer.resolve('@litertjs/core')), '../wasm');
  /** @param {string} file */
  const importScripts = (file) => {
    const source = `${fs.readFileSync(file, 'utf8')}\nself.ModuleFactory = ModuleFactory;`;
    vm.compileFunction(source, ['require', '__dirname'])(requirePeer, folder);
  };
  // It logs every step of its start, and warns that there is no WebGPU. Its errors are thrown.
  const ignore = () => {};
  console.warn = ignore;
  Object.assign(globalThis, {self: globalThis, importScripts, Module: {printErr: ignore}});
  const litert = requirePeer('@litertjs/core');
  await litert.loadLiteRt(folder);
  return litert;
}

/** @type {(requirePeer: NodeJS.Require, folder: string) => Promise<import('../measure.mjs').SetUp>} */
export async function onLiteRt(requirePeer, folder) {
  const {loadAndCompile, Tensor} = await load(requirePeer);
  return async (row) => {
    const file = fs.readFileSync(path.join(folder, `${networkName(row)}.tflite`));
    const model = await loadAndCompile(file, {accelerator: 'wasm', cpuOptions: {numThreads: 1}});
    const shape = [...model.getInputDetails()[0].shape];
    const values = networkInput(shape);
    return networkTimer(async () => {
      const input = new Tensor(values, shape);
      const [output] = await model.run([input]);
      const result = output.toTypedArray();
      for (const tensor of [input, output]) tensor.delete();
      return result;
    });
  };
}
