// The entry for Node, on the backend that backend.mjs has started.
import './backend.mjs';

export const tf = await import('tfjs-backend-wasmgrad/node');
