// Decodes GIF with libnsgif. That build reads only a file's first frame, so each frame goes to it as
// a file of its own, and is then drawn over the earlier ones.
import binary from '@cwasm/nsgif/nsgif.wasm';

import {pickChannels, requireSize} from './codec.js';
import type {ImageSize, OpenFile} from './codec.js';
import {decodeRgba, WasmLibrary} from './wasm-library.js';
import type {DecodeRgba} from './wasm-library.js';

const [EXTENSION, IMAGE, TRAILER] = [0x21, 0x2c, 0x3b];
const GRAPHIC_CONTROL = 0xf9;
const [HEADER_BYTES, DESCRIPTOR_BYTES] = [13, 10];
/** The disposal methods that undo a frame before the next one is drawn. */
const [CLEAR, RESTORE] = [2, 3];
/** This build of libnsgif refuses a larger frame. */
const MOST_FRAME_PIXELS = 4096 * 3072;

const library = new WasmLibrary<{decode_gif: DecodeRgba}>(binary);

interface Frame {
  left: number;
  top: number;
  width: number;
  height: number;
  /** The extension that holds the frame's transparent colour and disposal method. It may be empty. */
  control: Buffer;
  /** The frame's descriptor, palette and compressed pixels. */
  image: Buffer;
}

const paletteBytes = (flags: number): number => (flags & 0x80 ? 3 * (2 << (flags & 7)) : 0);

/** Data comes in blocks, each after its length. A length of 0 ends it. */
function endOfData(file: Buffer, start: number): number {
  let at = start;
  while (at < file.length && file[at] > 0) at += 1 + file[at];
  if (at >= file.length) throw new Error('it is cut short');
  return at + 1;
}

function readFrames(file: Buffer, start: number): Frame[] {
  const frames: Frame[] = [];
  const none = file.subarray(0, 0);
  for (let at = start, control = none; file[at] !== TRAILER;) {
    let end = at + 1;
    if (file[at] === EXTENSION) {
      end = endOfData(file, at + 2);
      if (file[at + 1] === GRAPHIC_CONTROL) control = file.subarray(at, end);
    } else if (file[at] === IMAGE) {
      // One byte, the size of the first codes, comes before the data.
      end = endOfData(file, at + DESCRIPTOR_BYTES + paletteBytes(file[at + 9]) + 1);
      const [left, top, width, height] = [1, 3, 5, 7].map((field) => file.readUInt16LE(at + field));
      if (width * height > MOST_FRAME_PIXELS) {
        throw new Error(`a frame may have ${MOST_FRAME_PIXELS} pixels, not ${width} × ${height}`);
      }
      frames.push({left, top, width, height, control, image: file.subarray(at, end)});
      control = none;
    } else if (file[at] !== 0) {
      throw new Error(at < file.length ? 'it is damaged' : 'it is cut short');
    }
    at = end;
  }
  if (frames.length === 0) throw new Error('it has no frame');
  return frames;
}

/** A file that has just the frame's size, and holds only that frame. */
function fileOf({width, height, control, image}: Frame, header: Buffer): Buffer {
  const file = Buffer.concat([header, control, image, Buffer.of(TRAILER)]);
  file.writeUInt16LE(width, 6);
  file.writeUInt16LE(height, 8);
  file.writeUInt32LE(0, header.length + control.length + 1);
  return file;
}

function draw(frame: Frame, header: Buffer, canvas: Uint8Array, canvasWidth: number): void {
  library.use((call) => {
    const rgba = decodeRgba(call, call.exports.decode_gif, fileOf(frame, header));
    for (let y = 0, from = 0; y < frame.height; y++) {
      let to = 4 * ((frame.top + y) * canvasWidth + frame.left);
      for (let x = 0; x < frame.width; x++, from += 4, to += 4) {
        if (rgba[from + 3] === 0) continue;
        for (let c = 0; c < 4; c++) canvas[to + c] = rgba[from + c];
      }
    }
  });
}

/** Gives each frame as a viewer shows it. Where nothing is drawn, a pixel is transparent black. */
function play(frames: Frame[], header: Buffer, {width, height, channels}: ImageSize): Int32Array {
  const values = new Int32Array(frames.length * width * height * channels);
  let canvas = new Uint8Array(4 * width * height);
  frames.forEach((frame, i) => {
    const disposal = (frame.control[3] >> 2) & 7;
    const next = disposal === RESTORE ? canvas.slice() : canvas;
    draw(frame, header, canvas, width);
    values.set(pickChannels(canvas, channels), i * width * height * channels);
    canvas = next;
    for (let y = frame.top; disposal === CLEAR && y < frame.top + frame.height; y++) {
      const start = 4 * (y * width + frame.left);
      canvas.fill(0, start, start + 4 * frame.width);
    }
  });
  return values;
}

export const open: OpenFile = (file, {channels, animated}) => {
  const header = file.subarray(0, HEADER_BYTES + paletteBytes(file[10]));
  const all = readFrames(file, header.length);
  // Some programs write a frame that reaches past the size in the header.
  const size = {
    width: all.reduce((most, {left, width}) => Math.max(most, left + width), file.readUInt16LE(6)),
    height: all.reduce((most, {top, height}) => Math.max(most, top + height), file.readUInt16LE(8)),
    channels: channels || 3,
  };
  const frames = animated ? all : all.slice(0, 1);
  requireSize(size, frames.length);
  return {
    ...size,
    frames: animated ? frames.length : undefined,
    read: () => play(frames, header, size),
  };
};
