// The IOHandler for Keras's files. It fetches the reader's code at its first use.
import type {io} from '@tensorflow/tfjs-core';

import {loadReader} from '#keras';

import type {KerasOptions, KerasSource} from '../formats/keras/host.js';
import type {Launcher} from '../runtime/launcher.js';
import {shared} from '../api/shared.js';

/** `launcher` has the entry's memory limit, and the place of its files. */
export const kerasHandler = (
  launcher: Launcher,
  source: KerasSource,
  options: KerasOptions,
): io.IOHandler => ({
  async load() {
    const reader = await loadReader(launcher);
    return reader.load(source, options, {shared, memoryLimit: launcher.memoryLimit});
  },
});
