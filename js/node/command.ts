#!/usr/bin/env node
// The package's command. `replace-tfjs-node` makes the name @tensorflow/tfjs-node stand for the entry
// /node throughout an npm project: in its own code, in its types, and in the libraries that it uses.
import {execSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import {messageOf} from '../runtime/errors.js';
import {VERSION} from '../runtime/generated/manifest.js';

const [OURS, TFJS, TFJS_NODE] = [
  'tfjs-backend-wasmgrad',
  '@tensorflow/tfjs',
  '@tensorflow/tfjs-node',
];
/** The last release of tfjs-node, and of the tfjs that it builds on. */
const TFJS_VERSION = '4.22.0';
const SECTIONS = ['dependencies', 'devDependencies', 'optionalDependencies'] as const;
const OTHER_LOCK_FILES = ['yarn.lock', 'pnpm-lock.yaml', 'bun.lock', 'bun.lockb'];

const FOLDER = 'tfjs-node';
const STAND_IN = {
  'package.json': JSON.stringify({name: TFJS_NODE, version: TFJS_VERSION}),
  'index.js': `module.exports = require('${OURS}/node');`,
  'index.d.ts': `export * from '${OURS}/node';`,
};

type Manifest = Partial<Record<(typeof SECTIONS)[number] | 'overrides', Record<string, unknown>>>;

const readText = (file: string): string => new TextDecoder().decode(fs.readFileSync(file));

/** A stand-in from an earlier run, or one made by hand, only gains the files that it lacks. */
function writeStandIn(): void {
  const index = path.join(FOLDER, 'index.js');
  if (fs.existsSync(FOLDER) && !(fs.existsSync(index) && readText(index).includes(OURS))) {
    throw new Error(`./${FOLDER} is in the way. Rename it`);
  }
  fs.mkdirSync(FOLDER, {recursive: true});
  for (const [name, text] of Object.entries(STAND_IN)) {
    const file = path.join(FOLDER, name);
    if (!fs.existsSync(file)) fs.writeFileSync(file, `${text}\n`);
  }
}

function useStandIn(manifest: Manifest): void {
  const sectionWith = (name: string) =>
    SECTIONS.map((key) => manifest[key]).find((section) => section?.[name]);
  const section = sectionWith(TFJS_NODE) ?? (manifest.dependencies ??= {});
  section[TFJS_NODE] = `file:${FOLDER}`;
  if (!sectionWith(OURS)) section[OURS] = `^${VERSION}`;
  if (!sectionWith(TFJS)) section[TFJS] = `^${TFJS_VERSION}`;
  // With this, a library that depends on any version of tfjs-node gets the project's.
  manifest.overrides = {...manifest.overrides, [TFJS_NODE]: `$${TFJS_NODE}`};
}

function replaceTfjsNode(): void {
  const lockFile = OTHER_LOCK_FILES.find((name) => fs.existsSync(name));
  if (lockFile) throw new Error(`this project has ${lockFile}, and the command is for npm only`);
  const text = readText('package.json');
  const manifest = JSON.parse(text) as Manifest;
  useStandIn(manifest);
  writeStandIn();
  const indentation = /^[ \t]+/m.exec(text)?.[0] ?? 2;
  fs.writeFileSync('package.json', `${JSON.stringify(manifest, null, indentation)}\n`);
  execSync('npm install', {stdio: 'inherit'});
  console.log(`${TFJS_NODE} is now ${OURS}/node. Commit ./${FOLDER} with package.json.`);
}

if (process.argv.slice(2).join(' ') !== 'replace-tfjs-node') {
  console.error(`Usage, in the folder of a package.json: npx ${OURS} replace-tfjs-node`);
  process.exitCode = 2;
} else {
  try {
    replaceTfjsNode();
  } catch (error) {
    console.error(`Cannot replace tfjs-node: ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
