// A child process that runs the bundled specs, and sends each result to its parent.
// Its arguments are the bundle, and a pattern for the specs' names.
import Module, {createRequire} from 'node:module';

const require = createRequire(import.meta.url);
const [bundle, pattern] = process.argv.slice(2);

const send = (message) => new Promise((resolve) => process.send(message, resolve));
const errorsOf = (result) => result.failedExpectations.map(({message}) => message.slice(0, 300));

/** A full name holds the environment, as in "div wasmgrad {} basic". */
const shorten = (name) => name.replace(/ wasmgrad \{.*?\}/g, '').trim();

globalThis.fetch = () => Promise.reject(new Error('The specs run without a network'));

const Jasmine = require('jasmine');
const runner = new Jasmine();
globalThis.jasmine.DEFAULT_TIMEOUT_INTERVAL = 60_000;
const selected = new RegExp(pattern);
runner.configureEnv({
  random: false,
  forbidDuplicateNames: false,
  specFilter: (spec) => selected.test(shorten(spec.getFullName())),
});

// The backend must get the bundle's tfjs-core when it asks for the package.
const {tf, setTestEnvs, declareSpecs} = require(bundle);
const core = require.resolve('@tensorflow/tfjs-core');
require.cache[core] = Object.assign(new Module(core), {exports: tf, loaded: true});
await import('../support/backend.mjs');

setTestEnvs([{name: 'wasmgrad', backendName: 'wasmgrad', isDataSync: true}]);
declareSpecs();

const sendOutsideErrors = (result) => errorsOf(result).length && send({outside: errorsOf(result)});
runner.clearReporters();
runner.addReporter({
  specDone: (result) =>
    send({spec: {name: shorten(result.fullName), status: result.status, errors: errorsOf(result)}}),
  suiteDone: sendOutsideErrors,
  async jasmineDone(result) {
    await sendOutsideErrors(result);
    await send({finished: true});
  },
});
await runner.execute();
