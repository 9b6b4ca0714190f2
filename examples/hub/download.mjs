// Fetches one file of a model from the Hugging Face hub, in Node or in a browser.
import {downloadFile, HubApiError} from '@huggingface/hub';

/** @typedef {(bytes: number, total: number) => void} OnProgress */

/** Whether the text has the form of a name on the hub. @param {string} text */
export const isModelName = (text) => /^\w[\w.-]*\/\w[\w.-]*$/.test(text);

/**
 * The hub's library insists on an ETag. Some mirrors send none, and nothing here reads it.
 * @param {RequestInfo | URL} url
 * @param {RequestInit} [options]
 */
async function fetchWithETag(url, options) {
  const response = await fetch(url, options);
  if (!response.ok || response.headers.has('ETag')) return response;
  const copy = new Response(response.body, response);
  copy.headers.set('ETag', '""');
  return copy;
}

/** @param {unknown} error */
function reasonFor(error) {
  if (error instanceof HubApiError && [401, 403, 404].includes(error.statusCode)) {
    return `the hub has no public model of that name (HTTP ${error.statusCode})`;
  }
  if (!(error instanceof Error)) return String(error);
  return error.cause instanceof Error ? `${error.message}: ${error.cause.message}` : error.message;
}

/**
 * Gives `store` the file as a stream. The stream fails unless it has the size that the hub announced.
 * @template T
 * @param {{repo: string, path: string, hubUrl?: string}} file
 * @param {(stream: ReadableStream<Uint8Array>) => Promise<T>} store
 * @param {OnProgress} onProgress
 */
export async function download(file, store, onProgress) {
  try {
    const blob = await downloadFile({...file, fetch: fetchWithETag});
    if (!blob) throw new Error('the model has no such file');
    let bytes = 0;
    /** @type {TransformStream<Uint8Array, Uint8Array>} */
    const counter = new TransformStream({
      transform(chunk, stream) {
        onProgress((bytes += chunk.length), blob.size);
        stream.enqueue(chunk);
      },
      flush() {
        if (bytes !== blob.size) throw new Error(`got ${bytes} of its ${blob.size} bytes`);
      },
    });
    return await store(blob.stream().pipeThrough(counter));
  } catch (cause) {
    throw new Error(`Cannot download ${file.path} of ${file.repo}: ${reasonFor(cause)}`, {cause});
  }
}
