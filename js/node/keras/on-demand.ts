// Loads the reader of Keras's files in Node. It is required, since Jest refuses `import()`.
/* eslint-disable @typescript-eslint/no-require-imports */
import type {Reader} from '../../formats/keras/host.js';

export const loadReader = (): Promise<Reader> => Promise.resolve(require('./keras.js') as Reader);
