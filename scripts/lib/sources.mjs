// Fetches the C and C++ dependencies: as the upstream tarballs of Debian 13's source packages where
// there is a Debian mirror, and otherwise from their git repositories.
import {createHash} from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import {announce, cacheFolder, ensureFolder, findOnPath, run, SetupError} from './process.mjs';

/**
 * @typedef {object} Source
 * @property {string} name
 * @property {string} version The upstream version, a hyphen and a Debian revision. Any revision
 *   serves, since they all share the upstream tarball.
 * @property {string} compression
 * @property {number} strip Leading folders in the tarball.
 * @property {string} sha256
 */

/** @type {Source[]} */
const SOURCES = [
  {
    name: 'xnnpack',
    version: '0.0~git20241108.4ea82e5-2',
    compression: 'xz',
    strip: 0,
    sha256: '90bde2caef0f880f627bab0dc805a86c4b8070cd98e3243db3046ab3f3be1a99',
  },
  {
    name: 'pthreadpool',
    version: '0.0~git20240616.560c60d-1',
    compression: 'xz',
    strip: 1,
    sha256: '4cc3cbd933b28131d2a34edc54f76af9fb41bc490af5eae1a5bd3cd07ea90708',
  },
  {
    name: 'fxdiv',
    version: '0.0~git20200417.b408327-4',
    compression: 'xz',
    strip: 1,
    sha256: '7953482badaf4cb34026c3487c257b8e4ab2df061c019bd6fabbbc12ad52c44b',
  },
  {
    name: 'catch2',
    version: '3.7.1-0.5',
    compression: 'gz',
    strip: 1,
    sha256: 'c991b247a1a0d7bb9c39aa35faf0fe9e19764213f28ffba3109388e62ee0269c',
  },
];

/** @typedef {{repository: string, commit: string}} Upstream */

/** @type {Record<string, Upstream>} */
const UPSTREAMS = {
  xnnpack: {
    repository: 'https://github.com/google/XNNPACK.git',
    commit: '4ea82e595b36106653175dcb04b2aa532660d0d8',
  },
  pthreadpool: {
    repository: 'https://github.com/Maratyszcza/pthreadpool.git',
    commit: '560c60d342a76076f0557a3946924c6478470044',
  },
  fxdiv: {
    repository: 'https://github.com/Maratyszcza/FXdiv.git',
    commit: 'b408327ac2a15ec3e43352421954f5b1967701d1',
  },
  catch2: {
    repository: 'https://github.com/catchorg/Catch2.git',
    commit: 'fa43b77429ba76c462b1898d6cd2f2d7a9416b14',
  },
};

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
const REMEDY =
  'Set WASMGRAD_DEBIAN_MIRROR to the URL of a Debian mirror, or WASMGRAD_TARBALLS to a folder that holds the file.';

/** @param {Source} source */
const tarballName = ({name, version, compression}) =>
  `${name}_${version.replace(/-[^-]*$/, '')}.orig.tar.${compression}`;

/**
 * @param {Source[]} sources
 * @param {string} mirror
 * @param {string} folder
 */
async function downloadFromMirror(sources, mirror, folder) {
  for (const source of sources) {
    const url = `${mirror.replace(/\/$/, '')}/pool/main/${source.name[0]}/${source.name}/${tarballName(source)}`;
    const response = await fetch(url);
    if (!response.ok) throw new SetupError(`${url} answered ${response.status}`);
    fs.writeFileSync(
      path.join(folder, tarballName(source)),
      Buffer.from(await response.arrayBuffer()),
    );
  }
}

/** The system's own Debian mirror. Its sources are known even before the first `apt-get update`. */
async function findSystemMirror() {
  if (!findOnPath('apt-get') || !fs.existsSync(KEYRING)) return undefined;
  const format = ['--no-release-info', '--format', '$(REPO_URI) $(RELEASE) $(COMPONENT)'];
  const targets = await run('apt-get', ['indextargets', ...format], {quiet: true});
  return /^(\S+) (bullseye|bookworm|trixie|forky|sid|(old|un)*stable|testing) main$/m.exec(
    targets,
  )?.[1];
}

/**
 * Runs apt with all of its state in `folder`, so that the system's settings stay untouched.
 * It downloads nothing on a system without a Debian mirror.
 * @param {Source[]} sources
 * @param {string} folder
 */
async function downloadWithApt(sources, folder) {
  const mirror = await findSystemMirror();
  if (!mirror) return;
  for (const name of ['lists/partial', 'cache', 'parts']) {
    fs.mkdirSync(path.join(folder, name), {recursive: true});
  }
  fs.writeFileSync(
    path.join(folder, 'sources.list'),
    `deb-src [signed-by=${KEYRING}] ${mirror} trixie main\n`,
  );
  const settings = Object.entries({
    'Dir::Etc::sourcelist': 'sources.list',
    'Dir::Etc::sourceparts': 'parts',
    'Dir::State::Lists': 'lists',
    'Dir::Cache': 'cache',
  }).flatMap(([key, name]) => ['-o', `${key}=${path.join(folder, name)}`]);
  const options = {cwd: folder, quiet: true};
  await run('apt-get', [...settings, 'update'], options);
  const download = [...settings, 'source', '--download-only', '--tar-only', '--only-source'];
  for (const {name} of sources) {
    // apt fails if the mirror lacks Debian's own patches, which we do not use: the checksum decides.
    await run('apt-get', [...download, `${name}/trixie`], options).catch(() => '');
  }
}

/**
 * @param {Upstream} upstream
 * @param {string} folder
 */
async function checkOut({repository, commit}, folder) {
  fs.mkdirSync(folder);
  // A git hook sets variables that would point these commands at the project's own repository.
  const env = {...process.env, GIT_DIR: '.git', GIT_WORK_TREE: '.', GIT_INDEX_FILE: '.git/index'};
  /** @param {string[]} args */
  const git = (...args) => run('git', args, {cwd: folder, env, quiet: true});
  try {
    await git('init');
    await git('fetch', '--depth=1', repository, commit);
    await git('checkout', commit);
  } catch (error) {
    throw new SetupError(`${/** @type {Error} */ (error).message}\n${REMEDY}`);
  }
  fs.rmSync(path.join(folder, '.git'), {recursive: true});
}

/**
 * @param {Source} source
 * @param {string} tarballs
 * @param {string} folder
 * @param {NodeJS.ProcessEnv} env
 */
async function unpack(source, tarballs, folder, env) {
  const tarball = path.resolve(tarballs, tarballName(source));
  if (!fs.existsSync(tarball))
    throw new SetupError(`Could not get ${tarballName(source)}. ${REMEDY}`);
  if (createHash('sha256').update(fs.readFileSync(tarball)).digest('hex') !== source.sha256) {
    throw new SetupError(`${tarball} does not have the SHA-256 ${source.sha256}. ${REMEDY}`);
  }
  // CMake's tar needs no xz program.
  const unpacked = fs.mkdtempSync(path.join(folder, 'unpack-'));
  await run('cmake', ['-E', 'tar', 'xf', tarball], {cwd: unpacked, env});
  const top = source.strip ? path.join(unpacked, fs.readdirSync(unpacked)[0]) : unpacked;
  fs.renameSync(top, path.join(folder, source.name));
  fs.rmSync(unpacked, {recursive: true, force: true});
}

/**
 * Gives each source a folder of its name in `folder`.
 * @param {Source[]} sources
 * @param {Record<string, Upstream>} upstreams
 * @param {string} folder
 * @param {NodeJS.ProcessEnv} env The toolchain's.
 */
export async function fetchSources(sources, upstreams, folder, env) {
  const {WASMGRAD_TARBALLS: given, WASMGRAD_DEBIAN_MIRROR: mirror} = process.env;
  const downloads = path.join(folder, 'downloads');
  fs.mkdirSync(downloads, {recursive: true});
  if (!given) {
    if (mirror) await downloadFromMirror(sources, mirror, downloads);
    else await downloadWithApt(sources, downloads);
  }
  for (const source of sources) {
    if (given || fs.existsSync(path.join(downloads, tarballName(source)))) {
      await unpack(source, given || downloads, folder, env);
    } else {
      await checkOut(upstreams[source.name], path.join(folder, source.name));
    }
  }
  fs.rmSync(downloads, {recursive: true});
}

/**
 * @param {NodeJS.ProcessEnv} env The toolchain's.
 * @returns {Promise<string>} A folder with one folder per dependency.
 */
export function ensureSources(env) {
  const key = createHash('sha256').update(JSON.stringify(SOURCES)).digest('hex').slice(0, 8);
  const folder = path.join(cacheFolder, `sources-${key}`);
  return ensureFolder(folder, () => {
    announce(`Fetching the sources of ${SOURCES.map(({name}) => name).join(', ')}`);
    return fetchSources(SOURCES, UPSTREAMS, folder, env);
  });
}
