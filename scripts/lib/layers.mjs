// Checks that dependencies point one way, as docs/architecture.md describes.
import fs from 'node:fs';
import path from 'node:path';

/** @typedef {Map<string, string>} Sources The text of each file, by its path from the root. */
/** @typedef {[from: string, to: string]} Edge */

/** From the top down. A file may depend on its own layer, and on those below it. */
const LAYERS = [
  ['js/entries'],
  ['js/api', 'js/node', 'js/formats'],
  ['js/layers', 'js/optimizers'],
  ['js/patches'],
  ['js/ops'],
  ['js/jit'],
  ['js/autodiff'],
  ['js/runtime'],
  ['wasm'],
  ['src/graph', 'src/kernels'],
  ['src/ops'],
  ['src/linalg', 'src/xnn', 'src/eigen'],
  ['src/core', 'src/simd'],
];

const INCLUDE = /^#include "(.+)"/gm;
const RELATIVE_IMPORT = /(?:\bfrom |\bimport[ (])'(\.[^']+)'/g;
// The intrinsics that start with "memory" manage the heap and the threads, which is the job of wasm/.
const SIMD_INTRINSIC = /__builtin_wasm_(?!memory)\w+|wasm_simd128\.h/;
const ANY_INTRINSIC = /__builtin_wasm_\w+|wasm_simd128\.h/;

const isCpp = (/** @type {string} */ file) => /\.(cc|h)$/.test(file);
const isEntry = (/** @type {string} */ file) => /^js\/(index|compat|tfjs|node)\.[jt]s$/.test(file);
const folderOf = (/** @type {string} */ file) =>
  isEntry(file) ? 'js/entries' : LAYERS.flat().find((folder) => file.startsWith(`${folder}/`));
const layerOf = (/** @type {string} */ file) =>
  LAYERS.findIndex((folders) => folders.includes(folderOf(file) ?? ''));
const familyOf = (/** @type {string} */ file) => /^src\/kernels\/([^/]+)\//.exec(file)?.[1];
/** A header and its source file count as one module. */
const moduleOf = (/** @type {string} */ file) => file.replace(/\.\w+$/, '');

/**
 * @param {string} root
 * @returns {Sources} All that the check covers.
 */
export function readSources(root) {
  const files = ['src', 'wasm', 'js', 'scripts/lib']
    .flatMap((folder) =>
      fs
        .readdirSync(path.join(root, folder), {recursive: true, encoding: 'utf8'})
        .map((file) => `${folder}/${file.replaceAll(path.sep, '/')}`),
    )
    .filter((file) => /\.(cc|h|ts|mjs)$/.test(file) && !file.startsWith('wasm/deps/'));
  return new Map(files.map((file) => [file, fs.readFileSync(path.join(root, file), 'utf8')]));
}

/**
 * @param {Sources} sources
 * @returns {Edge[]} Every include and every relative import, those of types too.
 */
function dependencies(sources) {
  return [...sources].flatMap(([file, text]) =>
    [...text.matchAll(isCpp(file) ? INCLUDE : RELATIVE_IMPORT)].map(([, name]) => {
      const beside = path.posix.join(path.posix.dirname(file), name);
      const isFromSrc = isCpp(file) && !sources.has(beside);
      return /** @type {Edge} */ ([file, isFromSrc ? `src/${name}` : beside]);
    }),
  );
}

/**
 * @param {Edge} edge
 * @returns {string[]}
 */
function crossings([from, to]) {
  if (from.startsWith('scripts/')) {
    return to.startsWith('tests/') ? [`${from} imports ${to}, but the tests depend on it`] : [];
  }
  if (layerOf(to) < layerOf(from)) return [`${from} depends on ${to}, which is not below it`];
  const isForeignFamily = familyOf(to) !== undefined && familyOf(to) !== familyOf(from);
  if (folderOf(from) === 'src/kernels' && isForeignFamily) {
    return [`${from} includes ${to}, of another kernel family: move what they share to src/ops`];
  }
  return [];
}

/**
 * @param {Edge[]} edges
 * @returns {string[]} A cycle for each edge that leads back in a depth-first search.
 */
function cycles(edges) {
  /** @type {Set<string>} */
  const found = new Set();
  /** @type {Set<string>} */
  const finished = new Set();
  const visit = (/** @type {string} */ node, /** @type {string[]} */ trail) => {
    if (trail.includes(node)) {
      found.add(`a cycle: ${[...trail.slice(trail.indexOf(node)), node].join(' -> ')}`);
    } else if (!finished.has(node)) {
      for (const [from, to] of edges) if (from === node && to !== node) visit(to, [...trail, node]);
      finished.add(node);
    }
  };
  for (const [from] of edges) visit(from, []);
  return [...found];
}

/**
 * @param {[file: string, text: string]} source
 * @returns {string[]}
 */
function misplaced([file, text]) {
  if (file.startsWith('scripts/')) return [];
  if (folderOf(file) === undefined) return [`${file} is in no layer: see scripts/lib/layers.mjs`];
  if (!isCpp(file) || folderOf(file) === 'src/simd') return [];
  const intrinsic = (folderOf(file) === 'wasm' ? SIMD_INTRINSIC : ANY_INTRINSIC).exec(text);
  return intrinsic ? [`${file} uses ${intrinsic[0]}: wrap it in src/simd`] : [];
}

/**
 * @param {Sources} sources
 * @returns {string[]} One message for each break of the rules.
 */
export function layerProblems(sources) {
  const edges = dependencies(sources);
  const between = (/** @type {(file: string) => string} */ nodeOf) =>
    edges.map((edge) => /** @type {Edge} */ (edge.map(nodeOf)));
  const withinLayers = between((file) => folderOf(file) ?? '').filter(
    (_, i) => layerOf(edges[i][0]) === layerOf(edges[i][1]),
  );
  return [
    ...edges.flatMap(crossings),
    ...cycles(between(moduleOf)),
    ...cycles(withinLayers),
    ...[...sources].flatMap(misplaced),
  ];
}
