// The reader of Keras's files for Node, where it also reads the disk.
import fs from 'node:fs';
import path from 'node:path';

import type {Bytes, RoomCheck} from '../../formats/keras/bytes.js';
import {
  fromBytes,
  fromMembers,
  MEMBERS,
  NoKerasFile,
  SAVED_MODEL,
} from '../../formats/keras/files.js';
import type {Reader} from '../../formats/keras/host.js';
import {load as loadWith} from '../../formats/keras/index.js';
import type {StoredModel} from '../../formats/keras/stored.js';
import {isFileUrl, pathOf} from '../file-url.js';

function bytesOf(file: string, checkRoom: RoomCheck): Bytes {
  checkRoom(fs.statSync(file).size);
  const {buffer, byteOffset, length} = fs.readFileSync(file);
  const bytes = new Uint8Array(buffer, byteOffset, length);
  // A small Buffer is a part of a pool.
  return length === buffer.byteLength ? bytes : bytes.slice();
}

/** Keras writes a .keras file's members into a folder if it is given `zipped=False`. */
function fromDisk(place: string, checkRoom: RoomCheck): StoredModel {
  const kind = fs.statSync(place, {throwIfNoEntry: false});
  if (!kind) throw new NoKerasFile(`there is no file ${path.resolve(place)}`);
  if (!kind.isDirectory()) return fromBytes(bytesOf(place, checkRoom), checkRoom);
  const has = (name: string): boolean => fs.existsSync(path.join(place, name));
  if (has('saved_model.pb')) throw new Error(SAVED_MODEL);
  if (!has(MEMBERS.weights)) throw new NoKerasFile(`the folder has no ${MEMBERS.weights}`);
  const read = (name: string): Bytes => bytesOf(path.join(place, name), checkRoom);
  return fromMembers(read, () => read(MEMBERS.weights), checkRoom);
}

/** Node has no page that a relative URL could refer to, so that is a path too. */
export const load: Reader['load'] = (source, options, host) =>
  loadWith(source, options, host, (place, checkRoom) => {
    if (isFileUrl(place)) return fromDisk(pathOf(place), checkRoom);
    const isPath = !/^\w\w+:/.test(place) && !options.fetchFunc;
    return isPath ? fromDisk(place, checkRoom) : undefined;
  });
