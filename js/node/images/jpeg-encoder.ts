// Encodes JPEG with MozJPEG. Like TensorFlow's codec, it derives from libjpeg-turbo.
import createEncoder from '@jsquash/jpeg/codec/enc/mozjpeg_enc.js';
import type {MozJPEGModule} from '@jsquash/jpeg/codec/enc/mozjpeg_enc.js';
import binary from '@jsquash/jpeg/codec/enc/mozjpeg_enc.wasm';
import {defaultOptions} from '@jsquash/jpeg/meta.js';

import {messageOf} from '../../runtime/errors.js';
import type {ImageSize} from './codec.js';

const XMP_MARKER = [0xff, 0xe1];
const [GREY, YCBCR] = [1, 3];
/** The place of the resolution in the JFIF segment that starts a file, and that segment's end. */
const [JFIF_DENSITY, JFIF_END] = [13, 20];

let compiled: WebAssembly.Module | undefined;

function startEncoder(printErr: (message: string) => void): Promise<MozJPEGModule> {
  return new Promise((resolve, reject) => {
    const settings = {
      printErr,
      instantiateWasm(
        imports: WebAssembly.Imports,
        receive: (instance: WebAssembly.Instance) => void,
      ) {
        // If this threw, the codec's script would try to fetch its binary instead.
        try {
          compiled ??= new WebAssembly.Module(Buffer.from(binary, 'base64'));
          const instance = new WebAssembly.Instance(compiled, imports);
          receive(instance);
          return instance.exports;
        } catch (cause) {
          reject(new Error(messageOf(cause), {cause}));
          return {};
        }
      },
    };
    const hadImageData = 'ImageData' in globalThis;
    createEncoder(settings).then(resolve, reject);
    // The script defines this global, which other libraries take for the sign of a browser.
    if (!hadImageData) Reflect.deleteProperty(globalThis, 'ImageData');
  });
}

/**
 * Runs `use` on a new instance of the encoder. libjpeg exits on an error, so an instance cannot be
 * used again, and dropping it also frees its heap.
 */
async function withEncoder<Result>(use: (encoder: MozJPEGModule) => Result): Promise<Result> {
  const messages: string[] = [];
  try {
    return use(await startEncoder((message) => messages.push(message)));
  } catch (cause) {
    throw new Error(`Cannot encode the JPEG file: ${messages.at(-1) ?? messageOf(cause)}`, {cause});
  }
}

export interface JpegSettings {
  quality: number;
  progressive: boolean;
  chromaDownsampling: boolean;
  densityUnit: 'in' | 'cm';
  xDensity: number;
  yDensity: number;
  xmpMetadata: string;
}

function xmpSegment(text: string): Buffer {
  const segment = Buffer.from(`....http://ns.adobe.com/xap/1.0/\0${text}`);
  if (segment.length - 2 > 0xffff) throw new Error('encodeJpeg: xmpMetadata must fit in 64 KB');
  segment.set(XMP_MARKER);
  segment.writeUInt16BE(segment.length - 2, 2);
  return segment;
}

export async function writeJpeg(
  samples: Uint8ClampedArray,
  {width, height, channels}: ImageSize,
  settings: JpegSettings,
): Promise<Uint8Array> {
  const rgba = new Uint8Array(4 * width * height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    for (let c = 0; c < 3; c++) rgba[4 * pixel + c] = samples[channels * pixel + (c % channels)];
  }
  const options = {
    ...defaultOptions,
    quality: settings.quality,
    progressive: settings.progressive,
    baseline: !settings.progressive,
    // Without this, MozJPEG writes damaged files.
    optimize_coding: true,
    color_space: channels === 1 ? GREY : YCBCR,
    // The JPEG standard's tables, so that a quality means what it does in TensorFlow.
    quant_table: 0,
    auto_subsample: false,
    chroma_subsample: settings.chromaDownsampling ? 2 : 1,
  };
  const file = Buffer.from(
    await withEncoder((encoder) => encoder.encode(rgba, width, height, options)),
  );
  file[JFIF_DENSITY] = settings.densityUnit === 'cm' ? 2 : 1;
  file.writeUInt16BE(settings.xDensity, JFIF_DENSITY + 1);
  file.writeUInt16BE(settings.yDensity, JFIF_DENSITY + 3);
  const xmp = settings.xmpMetadata ? [xmpSegment(settings.xmpMetadata)] : [];
  return new Uint8Array(
    Buffer.concat([file.subarray(0, JFIF_END), ...xmp, file.subarray(JFIF_END)]),
  );
}
