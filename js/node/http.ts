// tfjs-node's way to load a model from a server, or to send one there.
import {io} from '@tensorflow/tfjs-core';

/** `requestInit` goes to every `fetch`. The weight files' names are put after `weightPathPrefix`. */
export function nodeHTTPRequest(
  path: string,
  requestInit?: RequestInit,
  weightPathPrefix?: string,
): io.IOHandler {
  return io.http(path, {requestInit, weightPathPrefix});
}
