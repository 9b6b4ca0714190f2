// A model's files in a browser: from a folder that the user has chosen, or from the hub by way of
// the browser's cache.
import {download, isModelName} from './download.mjs';

/** @typedef {import('./load.mjs').ModelFiles} ModelFiles */

/** @type {(folder: File[]) => ModelFiles} */
export const filesOfFolder = (folder) => async (name) => {
  const file = folder.find((each) => each.name === name);
  if (!file) throw new Error(`That is not a model's folder: it has no ${name}`);
  return file;
};

/**
 * @param {{repo: string, hubUrl?: string}} model
 * @param {(name: string, bytes: number, total: number) => void} onProgress
 * @returns {ModelFiles}
 */
export const filesOfHub = (model, onProgress) => async (path) => {
  const {repo, hubUrl = ''} = model;
  if (!isModelName(repo)) throw new Error(`"${repo}" is not a model's name, which is OWNER/NAME`);
  const cache = await caches.open(`models ${hubUrl}`);
  const key = `/${repo}/${path}`;
  const cached = await cache.match(key);
  if (cached) return cached.blob();

  const file = await download(
    {...model, path},
    async (stream) => {
      // Response.blob() would hide the reason if the stream failed.
      const chunks = [];
      const reader = stream.getReader();
      for (let next; !(next = await reader.read()).done;) chunks.push(next.value);
      return new Blob(/** @type {BlobPart[]} */ (chunks));
    },
    (bytes, total) => onProgress(path, bytes, total),
  );
  // A full cache only costs another download.
  await cache.put(key, new Response(file)).catch(console.warn);
  return file;
};
