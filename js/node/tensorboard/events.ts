// The bytes of a TensorBoard log: TensorFlow's Event messages, each in a TFRecord.
import CRC32C from 'crc-32/crc32c.js';
import {PbfWriter} from 'pbf';

// The field numbers of event.proto, summary.proto and tensor.proto.
const EVENT = {wallTime: 1, step: 2, fileVersion: 3, summary: 5};
const SUMMARY = {value: 1};
const VALUE = {tag: 1, simpleValue: 2, tensor: 8, metadata: 9};
const METADATA = {pluginData: 1, description: 3};
const PLUGIN_DATA = {name: 1};
const TENSOR = {dtype: 1, shape: 2, doubles: 6};
const SHAPE = {dimension: 2};
const DIMENSION = {size: 1};
const DT_DOUBLE = 2;

/** A bucket of a histogram. */
export type Bucket = [left: number, right: number, count: number];

/** One point of a series. */
export interface Point {
  name: string;
  step: number;
  description?: string;
  value: number | Bucket[];
}

/** The format rotates each checksum, and adds a constant. */
function checksum(bytes: Uint8Array): Buffer {
  const crc = CRC32C.buf(bytes);
  const masked = Buffer.alloc(4);
  masked.writeUInt32LE((((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0);
  return masked;
}

function eventRecord(writeFields: (out: PbfWriter) => void): Buffer {
  const out = new PbfWriter();
  out.writeDoubleField(EVENT.wallTime, Date.now() / 1000);
  writeFields(out);
  const event = out.finish();
  const length = Buffer.alloc(8);
  length.writeUInt32LE(event.length);
  return Buffer.concat([length, checksum(length), event, checksum(event)]);
}

function writeBuckets(buckets: Bucket[], out: PbfWriter): void {
  out.writeVarintField(TENSOR.dtype, DT_DOUBLE);
  out.writeMessage(TENSOR.shape, writeShape, [buckets.length, 3]);
  out.writePackedDouble(TENSOR.doubles, buckets.flat());
}

function writeShape(shape: number[], out: PbfWriter): void {
  const writeSize = (size: number): void => out.writeVarintField(DIMENSION.size, size);
  for (const size of shape) out.writeMessage(SHAPE.dimension, writeSize, size);
}

function writeMetadata({value, description}: Point, out: PbfWriter): void {
  const writeName = (name: string): void => out.writeStringField(PLUGIN_DATA.name, name);
  out.writeMessage(METADATA.pluginData, writeName, Array.isArray(value) ? 'histograms' : 'scalars');
  if (description) out.writeStringField(METADATA.description, description);
}

function writeValue(point: Point, out: PbfWriter): void {
  out.writeStringField(VALUE.tag, point.name);
  out.writeMessage(VALUE.metadata, writeMetadata, point);
  if (Array.isArray(point.value)) out.writeMessage(VALUE.tensor, writeBuckets, point.value);
  else out.writeFloatField(VALUE.simpleValue, point.value);
}

/** The record that starts a file. */
export function versionRecord(): Buffer {
  return eventRecord((out) => out.writeStringField(EVENT.fileVersion, 'brain.Event:2'));
}

export function pointRecord(point: Point): Buffer {
  return eventRecord((out) => {
    out.writeVarintField(EVENT.step, point.step);
    out.writeMessage(
      EVENT.summary,
      () => out.writeMessage(SUMMARY.value, writeValue, point),
      point,
    );
  });
}
