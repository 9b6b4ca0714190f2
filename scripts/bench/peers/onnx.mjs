// Runs the exported networks on ONNX Runtime Web, which is fetched on demand and has no types here.
import fs from 'node:fs';
import path from 'node:path';

import {networkInput, networkName, networkTimer} from '../cases/models.mjs';

/** @type {(ort: any, folder: string) => import('../measure.mjs').SetUp} */
export function onOnnx(ort, folder) {
  ort.env.wasm.numThreads = 1;
  return async (row) => {
    const file = fs.readFileSync(path.join(folder, `${networkName(row)}.onnx`));
    const session = await ort.InferenceSession.create(file);
    const [{name, shape}] = session.inputMetadata;
    const inputs = {[name]: new ort.Tensor(networkInput(shape), shape)};
    return networkTimer(async () => (await session.run(inputs))[session.outputNames[0]].data);
  };
}
