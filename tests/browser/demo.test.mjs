// The demo page, as a visitor uses it: with a mouse, by keyboard, and by touch on a phone.
// SCREENSHOT=FILE saves a picture of it after training.
import assert from 'node:assert/strict';
import {after, it} from 'node:test';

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

async function openDemo(t, options) {
  const page = await newPage(t, 'chromium', options);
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

  await t.test('puts the mass of a drawing where MNIST has it', async () => {
    await page.click('#clear');
    await page.evaluate(() => {
      const post = Worker.prototype.postMessage;
      Worker.prototype.postMessage = function (request) {
        globalThis.sent = request.pixels;
        post.call(this, request);
      };
    });
    await draw(page, STROKES[0][1]);
    await guessOf(page);
    const pixels = await page.evaluate(() => [...globalThis.sent]);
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
