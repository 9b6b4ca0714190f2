// The lint's check of layers, on small trees.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {layerProblems} from '../../scripts/lib/layers.mjs';

const CLEAN = {
  'js/index.ts': "import {a} from './runtime/bridge.js';",
  'js/runtime/bridge.ts': "import {b} from './module.js';",
  'scripts/lib/dist.mjs': "import {root} from './process.mjs';",
  'wasm/abi.cc': '#include "message.h"\n#include "core/shape.h"\n__builtin_wasm_memory_size(0);',
  'wasm/message.h': '',
  'src/kernels/window.h': '#include "ops/cast.h"',
  'src/kernels/image/crop.cc': '#include "kernels/image/warp.h"\n#include "kernels/window.h"',
  'src/ops/cast.cc': '#include "ops/cast.h"\n#include "core/shape.h"',
  'src/core/shape.cc': '#include "core/error.h"\n#include "simd/vec.h"',
  'src/simd/vec.h': '__builtin_wasm_sqrt_f32x4(x);',
};

const problemsWith = (files) => layerProblems(new Map(Object.entries({...CLEAN, ...files})));

it('a tree that keeps the layers passes', () => assert.deepEqual(problemsWith({}), []));

for (const [title, file, text, message] of [
  ['an include of a higher layer', 'src/core/map.h', '#include "ops/fill.h"', /not below it/],
  [
    'an include across families',
    'src/kernels/loss/a.cc',
    '#include "kernels/image/warp.h"',
    /family/,
  ],
  [
    'a family behind a shared header',
    'src/kernels/b.h',
    '#include "kernels/image/warp.h"',
    /family/,
  ],
  ['a cycle of C++ modules', 'src/core/error.cc', '#include "core/shape.h"', /cycle: .*error/],
  ['a cycle of folders', 'src/simd/math.h', '#include "core/error.h"', /cycle: .*src\/simd/],
  [
    'a cycle of imports',
    'js/runtime/module.ts',
    "import type {B} from './bridge.js';",
    /cycle: js/,
  ],
  ['an import of a higher layer', 'js/jit/a.ts', "import {b} from '../ops/b.js';", /not below it/],
  ['a loose file in the glue', 'js/extra.ts', '', /no layer/],
  ['a script that imports a test', 'scripts/lib/a.mjs', "import('../../tests/a.mjs');", /tests/],
  ['an intrinsic in src', 'src/ops/a.cc', '__builtin_wasm_memory_size(0);', /src\/simd/],
  ['a SIMD intrinsic in wasm', 'wasm/a.cc', '#include <wasm_simd128.h>', /src\/simd/],
  ['a folder in no layer', 'src/extra/a.cc', '', /no layer/],
]) {
  it(`${title} fails`, () => {
    const problems = problemsWith({[file]: text});
    assert.equal(problems.length, 1, problems.join('\n'));
    assert.match(problems[0], message);
  });
}
