// A stand-in for @tensorflow/tfjs-node: the entry /tfjs, with files, images and TensorBoard.
// Its backend starts synchronously, at the first op.
import * as tf from '@tensorflow/tfjs';

import {csv, CSVDataset} from './node/csv/dataset.js';
import {fileSystem} from './node/file-system.js';
import {nodeHTTPRequest} from './node/http.js';
import {install} from './node/install.js';
import * as members from './node/namespace.js';
import {version as versions} from './tfjs.js';

export * from './tfjs.js';
export {streamSafetensors} from './node/safetensors.js';

/** Libraries look for tfjs-node in this table. It always has the version of tfjs. */
export const version = {...versions, 'tfjs-node': versions.tfjs};

export const io: typeof tf.io & {
  fileSystem: typeof fileSystem;
  nodeHTTPRequest: typeof nodeHTTPRequest;
} = {...tf.io, fileSystem, nodeHTTPRequest};

export const data: typeof tf.data = {...tf.data, csv, CSVDataset};
/** The constant hides tfjs's namespace of this name, so its types are declared again. */
// eslint-disable-next-line @typescript-eslint/no-namespace
export declare namespace data {
  type CSVDataset = tf.data.CSVDataset;
  type Dataset<T extends tf.TensorContainer> = tf.data.Dataset<T>;
  type FileDataSource = tf.data.FileDataSource;
  type TextLineDataset = tf.data.TextLineDataset;
  type URLDataSource = tf.data.URLDataSource;
}

export const node: typeof members = {...members};

install();
