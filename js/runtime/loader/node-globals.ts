// The bundles for Node take these from its modules, since Jest's jsdom hides the globals.
export {setImmediate} from 'node:timers';
export {TextDecoder, TextEncoder} from 'node:util';
