// All that the two entries use. It is bundled once, so an app that imports both has one copy.
export {WasmgradBackend} from './backend.js';
export {VERSION} from './generated/manifest.js';
export {checkedThreadCount, Launcher, mainLauncher} from './launcher.js';
export {hasSimd} from './loader/features.js';
export {isPackageFile, placesOf} from './loader/files.js';
export {whyNoThreads} from './loader/plan.js';
