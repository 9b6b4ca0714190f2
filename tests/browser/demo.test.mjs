// The demo page, as a visitor uses it. SCREENSHOT=FILE saves a picture of it at the end.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {serveDemo} from '../../scripts/lib/demo.mjs';
import {newPage} from '../support/browsers.mjs';

const STROKES = {
  7: [
    [50, 50],
    [120, 48],
    [190, 50],
    [150, 120],
    [110, 205],
  ],
  2: [
    [65, 80],
    [85, 48],
    [125, 38],
    [160, 55],
    [165, 95],
    [125, 150],
    [60, 195],
    [120, 190],
    [190, 192],
  ],
};

async function draw(page, stroke) {
  const pad = await page.locator('#pad').boundingBox();
  for (const [i, [x, y]] of stroke.entries()) {
    await page.mouse.move(pad.x + x, pad.y + y);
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

it('the demo trains, compares backends and reads a drawn digit', async (t) => {
  const server = await serveDemo(0);
  t.after(server.close);
  const page = await newPage(t);
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  await page.setViewportSize({width: 1000, height: 580});
  await page.goto(server.url);
  assert.ok(await page.evaluate(() => crossOriginIsolated));

  // A step on the cpu backend is long, but the page's own thread runs no tfjs at all.
  await page.selectOption('#backend', 'cpu');
  await page.waitForFunction(() => document.querySelector('#runs td')?.textContent >= 2);
  assert.equal(await page.textContent('#status'), 'Training with cpu');
  assert.equal(await page.evaluate(() => typeof globalThis._tfengine), 'undefined');

  await page.selectOption('#backend', 'wasmgrad');
  await page.waitForSelector('#status[aria-busy=false]', {timeout: 600_000});
  assert.match(
    await page.textContent('#status'),
    /^Trained with wasmgrad-relaxed.* on \d threads?$/,
  );
  const {steps, stepsPerSecond, loss, accuracy} = await figuresOf(page, 0);
  assert.equal(steps, 1500);
  assert.ok(stepsPerSecond > 0 && loss < 0.5 && accuracy >= 95, `${loss}, ${accuracy}%`);
  assert.ok((await curveOf(page, 0)).length >= 6);
  assert.ok((await curveOf(page, 2)).length >= 2, "the cpu backend's curve stays for comparison");

  for (const [digit, stroke] of Object.entries(STROKES)) {
    await page.click('#clear');
    assert.equal(await page.textContent('#guess'), '');
    await draw(page, stroke);
    assert.equal(await page.locator('#guess:not(:empty)').textContent(), digit);
  }
  assert.deepEqual(errors, []);
  if (process.env.SCREENSHOT) await page.screenshot({path: process.env.SCREENSHOT});
});
