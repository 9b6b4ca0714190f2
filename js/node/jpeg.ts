// JPEG, through MozJPEG's WebAssembly build. Like TensorFlow's codec, it derives from libjpeg-turbo.
import createDecoder from '@jsquash/jpeg/codec/dec/mozjpeg_dec.js';
import decoderBase64 from '@jsquash/jpeg/codec/dec/mozjpeg_dec.wasm';
import createEncoder from '@jsquash/jpeg/codec/enc/mozjpeg_enc.js';
import encoderBase64 from '@jsquash/jpeg/codec/enc/mozjpeg_enc.wasm';
import {defaultOptions} from '@jsquash/jpeg/meta.js';

import type {Decoder, ImageHeader} from './codec.js';

const MARKER = 0xff;
/** Start of frame. The gaps are markers of other kinds. */
const FRAME_MARKERS = [
  0xc0, 0xc1, 0xc2, 0xc3, 0xc5, 0xc6, 0xc7, 0xc9, 0xca, 0xcb, 0xcd, 0xce, 0xcf,
];
const END_OF_IMAGE = Buffer.of(MARKER, 0xd9);
/** The warnings of libjpeg after which it makes pixels up. */
const DAMAGE = /premature end|bad \w+ code|instead of RST|inconsistent progression/i;
const [GREY, YCBCR] = [1, 3];
/** The place of the resolution in the JFIF segment that starts a file, and that segment's end. */
const [JFIF_DENSITY, JFIF_END] = [13, 20];

const compiled = new Map<string, WebAssembly.Module>();

/**
 * Runs `use` on a new instance of a codec. libjpeg exits on an error, so an instance cannot be used
 * again, and dropping it also frees its heap.
 */
function withCodec<Codec extends EmscriptenWasm.Module, Result>(
  create: EmscriptenWasm.ModuleFactory<Codec>,
  base64: string,
  use: (codec: Codec) => Result,
): Result {
  const binary = compiled.get(base64) ?? new WebAssembly.Module(Buffer.from(base64, 'base64'));
  compiled.set(base64, binary);
  const messages: string[] = [];
  const codec = {
    printErr: (message: string) => messages.push(message),
    instantiateWasm(
      imports: WebAssembly.Imports,
      receive: (instance: WebAssembly.Instance) => void,
    ) {
      const instance = new WebAssembly.Instance(binary, imports);
      receive(instance);
      return instance.exports;
    },
  };
  const hadImageData = 'ImageData' in globalThis;
  let result: Result;
  try {
    // With a synchronous instantiateWasm, this adds the codec's functions before it returns.
    void create(codec);
    result = use(codec as unknown as Codec);
  } catch (error) {
    throw messages.length > 0 ? new Error(messages.at(-1)) : error;
  } finally {
    // The codec defines this global, which other libraries take for the sign of a browser.
    if (!hadImageData) Reflect.deleteProperty(globalThis, 'ImageData');
  }
  const damage = messages.find((message) => DAMAGE.test(message));
  if (damage) throw new Error(damage);
  return result;
}

function readHeader(file: Buffer): ImageHeader {
  // Each segment is a marker and a length. Padding may come between them.
  for (let at = 2; at + 10 <= file.length;) {
    const kind = file[at + 1];
    if (file[at] !== MARKER || kind === MARKER || kind === 0) at++;
    else if (!FRAME_MARKERS.includes(kind)) at += 2 + file.readUInt16BE(at + 2);
    else if (!file.includes(END_OF_IMAGE, at)) break;
    else if (file[at + 9] === 4) throw new Error('it is CMYK. Convert it to RGB');
    else
      return {
        height: file.readUInt16BE(at + 5),
        width: file.readUInt16BE(at + 7),
        channels: file[at + 9],
      };
  }
  throw new Error('it is cut short or damaged');
}

export const jpeg: Decoder = {
  name: 'JPEG',
  signature: '\xff\xd8\xff',
  channelChoices: [0, 1, 3],
  readHeader,
  readPixels: (file) =>
    withCodec(
      createDecoder,
      decoderBase64,
      (codec) => codec.decode(file as BufferSource, false)!.data,
    ),
};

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
  segment.set([MARKER, 0xe1]);
  segment.writeUInt16BE(segment.length - 2, 2);
  return segment;
}

export function writeJpeg(
  samples: Uint8ClampedArray,
  {width, height, channels}: ImageHeader,
  settings: JpegSettings,
): Uint8Array {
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
    withCodec(createEncoder, encoderBase64, (codec) => codec.encode(rgba, width, height, options)),
  );
  file[JFIF_DENSITY] = settings.densityUnit === 'cm' ? 2 : 1;
  file.writeUInt16BE(settings.xDensity, JFIF_DENSITY + 1);
  file.writeUInt16BE(settings.yDensity, JFIF_DENSITY + 3);
  const xmp = settings.xmpMetadata ? [xmpSegment(settings.xmpMetadata)] : [];
  return new Uint8Array(
    Buffer.concat([file.subarray(0, JFIF_END), ...xmp, file.subarray(JFIF_END)]),
  );
}
