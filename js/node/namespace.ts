// The members of tf.node.
export {decodeBmp, decodeGif, decodeImage, decodeJpeg, decodePng} from './images/decode.js';
export {encodeJpeg, encodePng} from './images/encode.js';
export {tensorBoard} from './tensorboard/callback.js';
export {summaryFileWriter} from './tensorboard/writer.js';

const refuseSavedModel: (...args: unknown[]) => never = () => {
  throw new Error(
    'tfjs-backend-wasmgrad/node has no SavedModel support. Convert the model with tensorflowjs_converter, and use tf.loadGraphModel',
  );
};

export {
  refuseSavedModel as getMetaGraphsFromSavedModel,
  refuseSavedModel as getNumOfSavedModels,
  refuseSavedModel as loadSavedModel,
};
