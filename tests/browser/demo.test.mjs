// The demo page, as a visitor uses it: with a mouse, by keyboard, and by touch on a phone.
// SCREENSHOT=FILE saves a picture of it after training.
import assert from 'node:assert/strict';
import {after, describe, it} from 'node:test';

import {PNG} from 'pngjs';

import {serveDemo} from '../../scripts/lib/demo.mjs';
import {newPage} from '../support/browsers.mjs';

const server = await serveDemo(0);
after(server.close);

/** Part of an ellipse, between two angles in degrees. */
const arc = ([x, y], [width, height], from, to) =>
  Array.from({length: 14}, (_, i) => ((from + ((to - from) * i) / 13) * Math.PI) / 180).flatMap(
    (angle) => [x + width * Math.cos(angle), y + height * Math.sin(angle)],
  );

// The x and y of each point, in turn. The first 7 is upright, and the 6 is round.
const STROKES = [
  ['7', [60, 50, 180, 50, 180, 200]],
  ['6', [...arc([120, 120], [55, 85], -45, -270), ...arc([120, 160], [52, 45], 90, -180)]],
  ['7', [50, 50, 120, 48, 190, 50, 150, 120, 110, 205]],
  ['2', [65, 80, 85, 48, 125, 38, 160, 55, 165, 95, 125, 150, 60, 195, 120, 190, 190, 192]],
];

/** `prepare` gets the page before it loads. */
async function openDemo(t, options, prepare) {
  const page = await newPage(t, 'chromium', options);
  await prepare?.(page);
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  t.after(() => assert.deepEqual(errors, []));
  await page.goto(server.url);
  return page;
}

async function pointsOf(page, stroke) {
  await page.locator('#pad').scrollIntoViewIfNeeded();
  const pad = await page.locator('#pad').boundingBox();
  return stroke.flatMap((x, i) => (i % 2 ? [] : {x: pad.x + x, y: pad.y + stroke[i + 1]}));
}

async function draw(page, stroke) {
  for (const [i, {x, y}] of (await pointsOf(page, stroke)).entries()) {
    await page.mouse.move(x, y);
    if (i === 0) await page.mouse.down();
  }
  await page.mouse.up();
}

async function figuresOf(page, run) {
  const cells = await page.locator(`#runs tr:has(.run-${run}) td`).allTextContents();
  const [steps, stepsPerSecond, loss, accuracy] = cells.map(parseFloat);
  return {steps, stepsPerSecond, loss, accuracy};
}

const curveOf = async (page, run) =>
  (await page.getAttribute(`polyline.run-${run}`, 'points')).split(' ');
const untilSteps = (page, run, steps) =>
  page.waitForFunction(
    ([i, least]) => document.querySelector(`#runs tr:has(.run-${i}) td`)?.textContent >= least,
    [run, steps],
  );
const guessOf = (page) => page.locator('#guess:not(:empty)').textContent();
const padIsEmpty = (page) =>
  page.$eval(
    '#pad',
    (pad) => !pad.getContext('2d').getImageData(0, 0, 240, 240).data.some(Boolean),
  );

/** The image that the page asks a network to read, after `action` on an empty pad. */
async function pixelsReadFor(page, action) {
  await page.click('#clear');
  await page.evaluate(() => {
    const post = Worker.prototype.postMessage;
    Worker.prototype.postMessage = function (request) {
      globalThis.sent = request.pixels;
      post.call(this, request);
    };
  });
  await action();
  await guessOf(page);
  return page.evaluate(() => [...globalThis.sent]);
}

const hasInkAt = (page, point) =>
  page.$eval(
    '#pad',
    (pad, at) => pad.getContext('2d').getImageData(...at, 1, 1).data[3] > 0,
    point,
  );

async function train(page, label) {
  await page.selectOption('#backend', label);
  await page.click('#restart');
}

it('on a desktop, the demo', async (t) => {
  const page = await openDemo(t, {viewport: {width: 1000, height: 620}});
  assert.ok(await page.evaluate(() => crossOriginIsolated));

  await t.test('shows the progress of the cpu backend, and stops it', async () => {
    await page.selectOption('#backend', 'cpu');
    await untilSteps(page, 0, 1);
    await page.getByRole('button', {name: 'Train'}).click();
    await untilSteps(page, 2, 2);
    assert.equal(await page.textContent('#status'), 'Training with cpu');
    assert.ok((await page.$eval('#progress', (bar) => bar.value)) >= 2 / 1500);
    // A step on the cpu backend is long, but the page's own thread runs no tfjs at all.
    assert.equal(await page.evaluate(() => typeof globalThis._tfengine), 'undefined');
    await page.click('#stop');
    const {steps} = await figuresOf(page, 2);
    assert.equal(await page.textContent('#status'), `Stopped after ${steps} of 1500 steps`);
  });

  await t.test('restarts without a download, and trains to the end', async () => {
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    await page.selectOption('#backend', 'wasmgrad');
    await page.getByRole('button', {name: 'Restart'}).click();
    await page.waitForSelector('#status[aria-busy=false]', {timeout: 600_000});
    assert.match(
      await page.textContent('#status'),
      /^Trained with wasmgrad-relaxed.* on \d threads?$/,
    );
    assert.deepEqual(requests, []);
    const {steps, stepsPerSecond, loss, accuracy} = await figuresOf(page, 0);
    assert.equal(steps, 1500);
    assert.ok(stepsPerSecond > 0 && loss < 0.5 && accuracy >= 95, `${loss}, ${accuracy}%`);
    assert.ok((await curveOf(page, 0)).length >= 6);
    assert.ok((await curveOf(page, 2)).length >= 2, "the cpu backend's curve stays for comparison");
  });

  await t.test('reads drawn digits', async () => {
    const guesses = [];
    for (const [, stroke] of STROKES) {
      await page.click('#clear');
      assert.equal(await page.textContent('#guess'), '');
      await draw(page, stroke);
      guesses.push(await guessOf(page));
    }
    if (process.env.SCREENSHOT) await page.screenshot({path: process.env.SCREENSHOT});
    assert.deepEqual(
      guesses,
      STROKES.map(([digit]) => digit),
    );
  });

  await t.test("answers with the chosen backend's network, and says so", async () => {
    const answerOf = async (label) => {
      await page.selectOption('#backend', label);
      await guessOf(page);
      assert.equal(await page.textContent('#reader'), `Read by the network of ${label}`);
      return page.$$eval('#scores progress', (bars) => bars.map(({value}) => value));
    };
    const trained = await answerOf('wasmgrad');
    await train(page, 'cpu');
    await untilSteps(page, 2, 1);
    await page.click('#stop');
    assert.deepEqual(await answerOf('wasmgrad'), trained);
    assert.ok(Math.max(...(await answerOf('cpu'))) < 0.5 && Math.max(...trained) > 0.5);
    await page.selectOption('#backend', 'webgl');
    assert.equal(await page.textContent('#reader'), 'No network yet for webgl. Press Train.');
    assert.equal(await page.textContent('#guess'), '');
    await answerOf('wasmgrad');
  });

  await t.test('draws a dot for a click, and nothing for a right click', async () => {
    await page.click('#clear');
    await page.click('#pad', {button: 'right'});
    assert.ok(await padIsEmpty(page));
    assert.ok(await page.getByRole('img', {name: 'An empty pad'}).isVisible());
    const pixels = await pixelsReadFor(page, () => page.click('#pad'));
    assert.ok((await hasInkAt(page, [120, 120])) && pixels.some(Boolean));
  });

  await t.test('reads only the ink that is on the pad', async () => {
    const inside = await pixelsReadFor(page, () => draw(page, [120, 100, 0, 100]));
    const beyond = await pixelsReadFor(page, () => draw(page, [120, 100, -200, 100, -200, 300]));
    assert.ok(inside.some(Boolean) && inside.every((ink, i) => Math.abs(ink - beyond[i]) < 0.05));
  });

  await t.test('shows its ink under forced colours', async (t) => {
    await page.emulateMedia({forcedColors: 'active', colorScheme: 'dark'});
    t.after(() => page.emulateMedia({forcedColors: null, colorScheme: null}));
    await page.click('#clear');
    await draw(page, [60, 120, 180, 120]);
    const {data, width} = PNG.sync.read(await page.locator('#pad').screenshot());
    const [ink, paper] = [120, 60].map((y) => data[4 * (y * width + 120)]);
    assert.ok(Math.abs(ink - paper) > 200, `${ink} on ${paper}`);
  });

  await t.test('puts the mass of a drawing where MNIST has it', async () => {
    const pixels = await pixelsReadFor(page, () => draw(page, STROKES[0][1]));
    const total = (weight) => pixels.reduce((sum, ink, i) => sum + ink * weight(i), 0);
    const centre = [(i) => i % 28, (i) => Math.floor(i / 28)].map(
      (place) => total(place) / total(() => 1),
    );
    assert.ok(
      centre.every((place) => Math.abs(place - 14) < 0.25),
      String(centre),
    );
  });

  await t.test('keeps its runs while the keyboard goes through the menu', async () => {
    const table = await page.textContent('#runs');
    await page.focus('#backend');
    for (const key of ['Down', 'Down', 'Down', 'Up', 'Up', 'Up', 'Down'])
      await page.keyboard.press(`Arrow${key}`);
    assert.equal(await page.inputValue('#backend'), 'wasmgrad, one thread');
    assert.equal(await page.textContent('#runs'), table);
    await page.keyboard.press('ArrowUp');
  });

  await t.test('reads samples that the keyboard asks for', async () => {
    await page.evaluate(() => {
      let calls = 0;
      Math.random = () => (calls++ % 10) / 10 + 0.05;
    });
    for (let i = 0; i < 3; i++) await page.keyboard.press('Tab');
    let right = 0;
    for (let digit = 0; digit < 10; digit++) {
      await page.keyboard.press('Enter');
      assert.ok(await page.getByRole('img', {name: `A handwritten ${digit}`}).isVisible());
      if ((await guessOf(page)) === String(digit)) right++;
    }
    assert.ok(right >= 8 && !(await padIsEmpty(page)), `${right} of 10`);
    await page.keyboard.press('Tab');
    await page.keyboard.press('Space');
    assert.ok(await padIsEmpty(page));
  });

  await t.test('names the backend that trains, after Back', async () => {
    await page.goto(`${server.url}/style.css`);
    await page.goBack();
    await untilSteps(page, 0, 1);
    assert.equal(await page.inputValue('#backend'), 'wasmgrad');
  });
});

it('the demo gives the cpu backend the same batches as ours, and its loss falls', async (t) => {
  const page = await openDemo(t);
  const batchesOf = async (label, run, steps) => {
    await train(page, label);
    await untilSteps(page, run, 1);
    await page.click('#stop');
    const worker = page.workers().findLast((each) => each.url().endsWith('trainer.js'));
    await worker.evaluate(() => {
      const {makeTensor} = globalThis._tfengine;
      const {onmessage} = globalThis;
      globalThis.onmessage = (event) => {
        if (event.data.kind === 'train') globalThis.batches = [];
        onmessage(event);
      };
      globalThis._tfengine.makeTensor = function (values, shape, ...rest) {
        if (String(shape) === '32,28,28,1') globalThis.batches?.push(values);
        return makeTensor.call(this, values, shape, ...rest);
      };
    });
    await page.click('#restart');
    await untilSteps(page, run, steps);
    await page.click('#stop');
    return worker.evaluate(() => globalThis.batches.slice(0, 8).map((pixels) => pixels.join()));
  };
  const ours = await batchesOf('wasmgrad', 0, 8);
  page.setDefaultTimeout(600_000);
  const cpus = await batchesOf('cpu', 2, 20);
  assert.equal(new Set(ours).size, 8);
  assert.ok(ours.every((batch, i) => batch === cpus[i]));
  // A network that learns nothing has the loss ln 10, which is 2.30.
  const {loss} = await figuresOf(page, 2);
  assert.ok(loss < 2.15, String(loss));
});

describe('Restart recovers after', () => {
  for (const [fault, files, answer, message] of [
    ['a failed download of the digits', '**/digits.bin', {status: 503}, /digits.bin .*HTTP 503/],
    ['a part of the digits', '**/digits.bin', {body: 'cut off'}, /digits.bin .*7 bytes/],
    ['a failed download of the binary', '**/*.wasm', {status: 503}, /\.wasm.*503/],
    ['a failed download of the trainer', '**/trainer.js', {status: 503}, /trainer.js did not/],
  ]) {
    it(`${fault}, whose message is shown whole`, async (t) => {
      const fail = (page) => page.context().route(files, (route) => route.fulfill(answer));
      const page = await openDemo(t, {viewport: {width: 200, height: 700}}, fail);
      const status = await page.waitForSelector('#status[aria-busy=false]');
      assert.match(await status.textContent(), message);
      const hidden = (box) => [
        box.scrollWidth - box.clientWidth,
        box.scrollHeight - box.clientHeight,
      ];
      assert.deepEqual(await status.evaluate(hidden), [0, 0]);
      await page.context().unroute(files);
      await page.click('#restart');
      await untilSteps(page, 0, 1);
    });
  }
});

it('Stop and Sample are disabled until the digits have loaded', async (t) => {
  let onRequest;
  const request = new Promise((resolve) => (onRequest = resolve));
  const page = await openDemo(t, {}, (blank) => blank.route('**/digits.bin', onRequest));
  const looks = () =>
    page.$$eval('#stop, #sample', (all) =>
      all.map((button) => `${button.ariaDisabled} ${getComputedStyle(button).opacity}`),
    );
  const route = await request;
  assert.deepEqual(await looks(), ['true 0.5', 'true 0.5']);
  await page.click('#stop', {force: true});
  assert.equal(await page.textContent('#status'), 'Loading the digits');
  await route.continue();
  await untilSteps(page, 0, 1);
  assert.deepEqual(await looks(), ['false 1', 'false 1']);
});

for (const width of [320, 390]) {
  it(`on a phone ${width} px wide, the demo`, async (t) => {
    const page = await openDemo(t, {
      viewport: {width, height: 700},
      hasTouch: true,
      isMobile: true,
    });

    await t.test('is readable, and the pad stays in its place', async () => {
      const before = await page.locator('#pad').boundingBox();
      await untilSteps(page, 0, 250);
      await page.$eval('#stop', (button) => button.click());
      assert.deepEqual(await page.locator('#pad').boundingBox(), before);
      const labels = await page.$$eval('#chart text', (all) =>
        all.map((text) => text.getBoundingClientRect().height),
      );
      assert.ok(labels.length > 0 && Math.min(...labels) >= 12, String(labels));
      const overflowing = await page.$$eval('html, section, th, td', (all) =>
        all.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent),
      );
      assert.deepEqual(overflowing, []);
      assert.equal(await page.evaluate(() => innerWidth), width);
    });

    await t.test('draws a dot for a tap, and nothing for a second finger', async () => {
      await page.tap('#pad');
      assert.ok(await hasInkAt(page, [120, 120]));
      await page.$eval('#clear', (button) => button.click());
      const session = await page.context().newCDPSession(page);
      const touch = async (type, fingers) => {
        const touchPoints = (await pointsOf(page, fingers)).map((point, id) => ({...point, id}));
        await session.send('Input.dispatchTouchEvent', {type, touchPoints});
      };
      await touch('touchStart', [40, 40]);
      await touch('touchStart', [40, 40, 200, 40]);
      for (const y of [120, 200]) await touch('touchMove', [40, y, 200, y]);
      await touch('touchEnd', []);
      await guessOf(page);
      const inks = await Promise.all([40, 120, 200].map((x) => hasInkAt(page, [x, 120])));
      assert.deepEqual(inks, [true, false, false]);
      await page.$eval('#clear', (button) => button.click());
    });

    await t.test('takes a tap on Clear straight after a brisk stroke', async () => {
      const session = await page.context().newCDPSession(page);
      const points = await pointsOf(page, [120, 20, 120, 70, 120, 120, 120, 170, 120, 220]);
      const clear = await page.locator('#clear').boundingBox();
      // The events carry their own times, so the stroke is brisk on a busy machine too.
      let timestamp = Date.now() / 1000;
      const touch = (type, ...touchPoints) =>
        session.send('Input.dispatchTouchEvent', {
          type,
          touchPoints,
          timestamp: (timestamp += 0.01),
        });
      for (const [i, point] of points.entries()) await touch(i ? 'touchMove' : 'touchStart', point);
      assert.ok(!(await padIsEmpty(page)));
      await touch('touchEnd');
      await touch('touchStart', {x: clear.x + clear.width / 2, y: clear.y + clear.height / 2});
      await touch('touchEnd');
      await page.getByRole('img', {name: 'An empty pad'}).waitFor({timeout: 10_000});
      assert.ok(await padIsEmpty(page));
      if (process.env.SCREENSHOT)
        await page.screenshot({path: `${process.env.SCREENSHOT}.${width}.png`, fullPage: true});
    });
  });
}
