// Decodes JPEG with libjpeg-turbo, as TensorFlow does.
import binary from '@cwasm/jpeg-turbo/jpeg-turbo.wasm';

import type {Pointer} from '../../runtime/module.js';
import {pickChannels, requireSize} from './codec.js';
import type {DecodeOptions, ImageSize, OpenFile} from './codec.js';
import {WasmLibrary} from './wasm-library.js';
import type {Call} from './wasm-library.js';

/** The TurboJPEG API. */
interface TurboJpeg {
  tjInitDecompress(): Pointer;
  tjDecompress2(
    decoder: Pointer,
    file: Pointer,
    length: number,
    pixels: Pointer,
    width: number,
    pitch: number,
    height: number,
    pixelFormat: number,
    flags: number,
  ): number;
  tjDestroy(decoder: Pointer): void;
}
/** TJPF_GRAY, TJPF_RGB and TJPF_CMYK, by their samples per pixel. */
const PIXEL_FORMATS: Record<number, number> = {1: 6, 3: 0, 4: 11};
const [FAST_UPSAMPLE, FAST_DCT] = [256, 2048];
/** The whole of the buffer for messages, in a new instance. */
const INITIAL_MESSAGE = 'No error'.padEnd(200, '\0');

const MARKER = 0xff;
const ADOBE_MARKER = 0xee;
/** Start of frame. The gaps are markers of other kinds. */
const FRAME_MARKERS = [
  0xc0, 0xc1, 0xc2, 0xc3, 0xc5, 0xc6, 0xc7, 0xc9, 0xca, 0xcb, 0xcd, 0xce, 0xcf,
];
const PROGRESSIVE_MARKERS = [0xc2, 0xc6, 0xca, 0xce];
const START_OF_SCAN = 0xda;
const END_OF_IMAGE = Buffer.of(MARKER, 0xd9);
/** The warnings of libjpeg after which it makes pixels up. */
const TRUNCATION = /premature end/i;
const CORRUPTION = /bad \w+ code|instead of RST|inconsistent progression/i;

const library = new WasmLibrary<TurboJpeg>(binary);
let messageAddress: Pointer | undefined;

interface Header extends ImageSize {
  isProgressive: boolean;
  /** Adobe's programs mark their files, and store 255 minus each ink. */
  isFromAdobe: boolean;
  isWhole: boolean;
}

function readHeader(file: Buffer): Header {
  let frame: number | undefined;
  let isFromAdobe = false;
  // Each segment is a marker and a length. Padding may come between them.
  for (let at = 2; at + 10 <= file.length;) {
    const kind = file[at + 1];
    if (file[at] !== MARKER || kind === MARKER || kind === 0) {
      at++;
    } else if (kind !== START_OF_SCAN || frame === undefined) {
      if (FRAME_MARKERS.includes(kind)) frame ??= at;
      isFromAdobe ||= kind === ADOBE_MARKER && file.toString('latin1', at + 4, at + 9) === 'Adobe';
      at += 2 + file.readUInt16BE(at + 2);
    } else {
      return {
        height: file.readUInt16BE(frame + 5),
        width: file.readUInt16BE(frame + 7),
        channels: file[frame + 9],
        isProgressive: PROGRESSIVE_MARKERS.includes(file[frame + 1]),
        isFromAdobe,
        isWhole: file.lastIndexOf(END_OF_IMAGE) > at,
      };
    }
  }
  throw new Error('it is cut short or damaged');
}

/** Gives a view of the samples. The library scales the image to `size` as it decodes. */
function decompress(
  call: Call<TurboJpeg>,
  file: Buffer,
  {width, height, channels}: ImageSize,
  {fancyUpscaling = true, fastDct, tryRecoverTruncated}: DecodeOptions,
): Buffer {
  const {exports} = call;
  // This build does not export tjGetErrorStr. We find that function's buffer by its initial text.
  const address = (messageAddress ??= call.bytes().indexOf(INITIAL_MESSAGE));
  const message = (): string =>
    call.bytes().toString('latin1', address, call.bytes().indexOf(0, address));

  const [input, output] = [call.copyIn(file), call.allocate(width * height * channels)];
  const flags = (fancyUpscaling ? 0 : FAST_UPSAMPLE) | (fastDct ? FAST_DCT : 0);
  const decoder = exports.tjInitDecompress();
  const layout = [width, width * channels, height, PIXEL_FORMATS[channels]] as const;
  let status: number;
  try {
    status = exports.tjDecompress2(decoder, input, file.length, output, ...layout, flags);
  } catch (cause) {
    throw new Error(message(), {cause});
  }
  const warning = status === 0 ? '' : message();
  // TurboJPEG starts its own errors with the function's name. The other messages are warnings.
  const isFatal = warning.startsWith('tj') || CORRUPTION.test(warning);
  if (isFatal || (TRUNCATION.test(warning) && !tryRecoverTruncated)) throw new Error(warning);
  exports.tjDestroy(decoder);
  return call.bytes(output, width * height * channels);
}

/** Converts in place. A colour is the light that passes both its own ink and the black one. */
function cmykToRgba(samples: Buffer, isInverted: boolean): Buffer {
  const light = (sample: number): number => (isInverted ? sample : 255 - sample);
  for (let at = 0; at < samples.length; at += 4) {
    const black = light(samples[at + 3]);
    for (let c = 0; c < 3; c++) samples[at + c] = (light(samples[at + c]) * black) / 255;
  }
  return samples;
}

export const open: OpenFile = (file, options) => {
  const header = readHeader(file);
  if (!header.isWhole && !options.tryRecoverTruncated) {
    throw new Error("it is cut short. decodeJpeg's tryRecoverTruncated reads what is there");
  }
  requireSize(header);
  const {ratio = 1} = options;
  const [width, height] = [header.width, header.height].map((side) => Math.ceil(side / ratio));
  const channels = options.channels || Math.min(header.channels, 3);
  const isCmyk = header.channels === 4;
  return {
    width,
    height,
    channels,
    // Whatever the ratio, a progressive file needs two bytes for each sample of the full image.
    workingBytes: header.isProgressive ? 2 * header.width * header.height * header.channels : 0,
    read: () =>
      library.use((call) => {
        const size = {width, height, channels: isCmyk ? 4 : channels};
        const samples = decompress(call, file, size, options);
        if (!isCmyk) return new Int32Array(samples);
        return pickChannels(cmykToRgba(samples, header.isFromAdobe), channels);
      }),
  };
};
