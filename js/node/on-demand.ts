// The modules that hold a library. scripts/lib/bundle.mjs gives each a file of its own, which is
// read at its first use. They are required, not imported, because decoding is synchronous.
/* eslint-disable @typescript-eslint/no-require-imports */
import type * as Csv from './csv/table.js';
import type * as Bmp from './images/bmp.js';
import type * as Gif from './images/gif.js';
import type * as JpegEncoder from './images/jpeg-encoder.js';
import type * as Jpeg from './images/jpeg.js';
import type * as Png from './images/png.js';
import type * as Events from './tensorboard/events.js';

export const onDemand = {
  bmp: () => require('./images/bmp.js') as typeof Bmp,
  csv: () => require('./csv/table.js') as typeof Csv,
  events: () => require('./tensorboard/events.js') as typeof Events,
  gif: () => require('./images/gif.js') as typeof Gif,
  jpeg: () => require('./images/jpeg.js') as typeof Jpeg,
  jpegEncoder: () => require('./images/jpeg-encoder.js') as typeof JpegEncoder,
  png: () => require('./images/png.js') as typeof Png,
};
