// Reads TensorBoard's files, from the descriptions of TFRecord and of protocol buffers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import {PbfReader} from 'pbf';

function maskedCrc32c(bytes) {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  return (((~crc >>> 15) | (~crc << 17)) + 0xa282ead8) >>> 0;
}

/** A schema gives each field's name, and its type or schema, by number. */
function readMessage(bytes, schema) {
  const readField = (number, message, reader) => {
    const [name, type] = schema[number];
    const value =
      typeof type === 'string' ? reader[`read${type}`]() : readMessage(reader.readBytes(), type);
    message[name] = name in message ? [message[name], value] : value;
  };
  return new PbfReader(bytes).readFields(readField, {});
}

const SHAPE = {2: ['dim', {1: ['size', 'Varint']}]};
const VALUE = {
  1: ['tag', 'String'],
  2: ['simpleValue', 'Float'],
  8: ['tensor', {1: ['dtype', 'Varint'], 2: ['shape', SHAPE], 6: ['doubles', 'PackedDouble']}],
  9: ['metadata', {1: ['plugin', {1: ['name', 'String']}], 3: ['description', 'String']}],
};
const EVENT = {
  1: ['wallTime', 'Double'],
  2: ['step', 'Varint'],
  3: ['fileVersion', 'String'],
  5: ['summary', {1: ['value', VALUE]}],
};

/** The summaries in the one file of a folder, each with its step. */
export function summariesIn(folder) {
  const names = fs.readdirSync(folder);
  assert.match(names.join('/'), /^events\.out\.tfevents\.[^/]+$/);
  const file = fs.readFileSync(path.join(folder, names[0]));
  const checked = (start, length) => {
    const bytes = file.subarray(start, start + length);
    assert.equal(file.readUInt32LE(start + length), maskedCrc32c(bytes));
    return bytes;
  };
  const events = [];
  for (let at = 0, length; at < file.length; at += 16 + length) {
    length = Number(checked(at, 8).readBigUInt64LE());
    events.push(readMessage(checked(at + 12, length), EVENT));
  }
  assert.equal(events.shift().fileVersion, 'brain.Event:2');
  return events.map(({step, summary}) => ({step, ...summary.value}));
}
