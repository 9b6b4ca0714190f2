import {backendInfo, setThreadsCount, setWasmPaths} from 'tfjs-backend-wasmgrad';
import type {BackendInfo} from 'tfjs-backend-wasmgrad';
import {setWasmPath} from 'tfjs-backend-wasmgrad/compat';

export const info: BackendInfo = backendInfo();
export const reason: string | undefined = info.fallbacks.threads;
setWasmPaths({'wasmgrad-simd.wasm': '/a.wasm'});
setWasmPath('/a.wasm', true);
// @ts-expect-error: the count is a number.
setThreadsCount('2');
// @ts-expect-error: there is no such file.
setWasmPaths({'other.wasm': '/a.wasm'});
