// The files of tests/keras, which scripts/keras/make_files.py writes, and what Keras gave for them.
import fs from 'node:fs';
import path from 'node:path';
import {gunzipSync} from 'node:zlib';

import {strFromU8, strToU8, unzipSync, zipSync} from 'fflate';

import {root} from '../../scripts/lib/process.mjs';

const folder = path.join(root, 'tests/keras');

export const bytesOf = (file) => gunzipSync(fs.readFileSync(path.join(folder, `${file}.gz`)));

/** By the file's name. */
export const VALUES = Object.fromEntries(
  fs
    .readFileSync(path.join(folder, 'values.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .map((row) => [row.file, row]),
);

/** A .keras file after `edit` has changed its config.json in place. */
export function edited(file, edit) {
  const members = unzipSync(bytesOf(file));
  const config = JSON.parse(strFromU8(members['config.json']));
  edit(config);
  return zipSync({...members, 'config.json': strToU8(JSON.stringify(config))}, {level: 0});
}
