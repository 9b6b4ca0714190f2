// examples/sentences on a tiny model, against the values of transformers and PyTorch.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf} from '../support/node-entry.mjs';

import {filesOf} from '../../examples/hub/node-files.mjs';
import {Classifier} from '../../examples/sentences/classifier.mjs';
import {embed} from '../../examples/sentences/embed.mjs';
import {loadEncoder} from '../../examples/sentences/load.mjs';
import {readTable} from '../../examples/sentences/table.mjs';
import {assertRefused, outputOf, temporaryFile, tinyModel} from '../support/pretrained.mjs';

const tiny = tinyModel('bert');
const {expected} = tiny;
const encoder = await loadEncoder(filesOf(tiny.folder));
const {embeddings} = tf.loadSafetensors(tiny.read('expected.safetensors'));

function assertEmbeds() {
  const [error] = embed(encoder, expected.sentences).sub(embeddings).abs().max().dataSync();
  assert.ok(error < 1e-5, String(error));
}

describe('the model', () => {
  it(
    "gives transformers' embeddings, also of an empty, a foreign and a long sentence",
    assertEmbeds,
  );

  it("makes PyTorch's steps as a classifier, and leaves the pretrained encoder as it was", () => {
    const before = tf.memory().numTensors;
    const labels = ['complaint', 'praise', 'question', 'request'];
    const classifier = new Classifier(encoder, {labels, training: expected.rows, heldOut: []});
    const batches = expected.batches.map((batch) => batch.map((i) => expected.rows[i]));
    const errors = [...classifier.train(batches)].map(({loss}, i) => loss - expected.losses[i]);
    assert.ok(errors.length === 10 && errors.every((each) => Math.abs(each) < 1e-4), `${errors}`);
    classifier.dispose();
    assert.equal(tf.memory().numTensors, before);
    assertEmbeds();
  });
});

describe('a CSV file', () => {
  const read = (content) => readTable(Buffer.from(content), 'mine.csv');
  const CLEAN = 'text,label\n"Yes, ""é""",a\n007,b\n"two\nlines",a\n1.50,b\n';
  const TABLE = {
    labels: ['a', 'b'],
    training: [
      {text: 'Yes, "é"', label: 'a'},
      {text: '007', label: 'b'},
    ],
    heldOut: [
      {text: 'two\nlines', label: 'a'},
      {text: '1.50', label: 'b'},
    ],
  };

  for (const [form, content] of Object.entries({
    'that is clean': CLEAN,
    'with a byte order mark and CRLF': `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`,
    'with semicolons and their declaration': `sep=;\n${CLEAN.replace(/,(?! )/g, ';')}`,
    'with tabs': CLEAN.replace(/,(?! )/g, '\t'),
    'with a title and blank rows': `My "data",\n,\n${CLEAN},\n\n`,
    'with spaces, capitals and quotes in its header': CLEAN.replace('text,label', '"Text", LABEL '),
    'with an index, and its columns in another order':
      ',label,text,\n0,a ,"Yes, ""é""",\n1,b,007,\n2,a,"two\nlines",\n3,b,1.50,',
  })) {
    it(`${form} gives its rows`, () => assert.deepEqual(read(content), TABLE));
  }

  for (const [fault, content, message] of [
    ['nothing in it', '', /needs a header with the columns text and label/],
    ['a missing column', 'text,kind\nx,a\n', /columns text and label, .* "text,kind"/],
    ['a column twice', 'text,label,Label\n', /two columns have the name label/],
    ['no rows', 'text,label\n', /two labels or more, and it has no rows/],
    ['one class', 'text,label\nx,a\ny,a\n', /two labels or more, and it has only "a"/],
    ['a mistyped label', `${CLEAN}z,A\n`, /only line 7 has the label "A"/],
    ['a row with no label', `Title\n${CLEAN}z\n`, /line 8 has no label/],
    ['a row with no text', `${CLEAN},a\n`, /line 7 has no text/],
    ['a comma outside quotes', `${CLEAN}Well, no,a\n`, /line 7 has more fields than the header/],
    ['a second header', CLEAN + CLEAN, /line 7 repeats the header/],
    ['an open quote', `Title\n${CLEAN}"z,a`, /Quote Not Closed.* line 8/],
    ['another encoding', Buffer.from(CLEAN, 'latin1'), /is not UTF-8/],
  ]) {
    it(`with ${fault} is refused`, () => {
      assert.throws(() => read(content), message);
      assert.throws(() => read(content), /mine\.csv/);
    });
  }
});

describe('the command', () => {
  const command = (...args) => ['sentences', ['--model', tiny.folder, ...args]];

  it("prints transformers' cosine, and learns the sample", async () => {
    const sentences = expected.sentences.slice(0, 2);
    const output = await outputOf(...command('--epochs', '20', ...sentences));
    const [cosine] = tf.dot(...embeddings.unstack().slice(0, 2)).dataSync();
    assert.ok(output.includes(` 1.00  ${cosine.toFixed(2)}  ${sentences[0]}\n`), output);
    assert.match(output, /on 80 rows with the labels complaint, praise, question, request\n/);
    assert.match(output, /^After: \d+ of 20 held-out rows/m);
    const losses = [...output.matchAll(/^Step \d+\/100: loss (.*),/gm)].map(([, loss]) => +loss);
    const [early, late] = [losses.slice(0, 5), losses.slice(95)].map(
      (part) => tf.util.sum(part) / 5,
    );
    // The first and the last epoch have the same rows, so with no learning they would have one mean.
    assert.ok(losses.length === 100 && late < early - 0.01, `${early}, then ${late}`);
  });

  it("classifies by a user's own file", async () => {
    const csv = temporaryFile(
      'mine.csv',
      `label;text\n${'yes;the lamp\nno;boots leak!\n'.repeat(3)}`,
    );
    const output = await outputOf(...command('--csv', csv, 'boots leak!', 'the lamp'));
    assert.match(output, /After: 2 of 2 .*\n\nno \(\d+%\): boots leak!\nyes \(\d+%\): the lamp\n$/);
  });

  for (const [fault, args, message] of [
    ['a missing file', ['--csv', 'absent.csv'], /Cannot read absent.csv/],
    ['one class', ['--csv', temporaryFile('mine.csv', 'text,label\nx,a\n')], /two labels or more/],
    ['another architecture', ['--model', tinyModel('gpt2').folder], /model_type gpt2, .* bert/],
  ]) {
    it(`refuses ${fault}`, () => assertRefused(message, ...command(...args)));
  }
});
