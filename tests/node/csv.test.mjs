// tf.data.csv of the entry /node. The answers are those of RFC 4180, and tfjs's for its options.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {describe, it} from 'node:test';
import {pathToFileURL} from 'node:url';

import * as tfjs from '@tensorflow/tfjs';

import {temporaryFolder} from '../support/folder.mjs';
import {tf} from '../support/node-entry.mjs';

function fileWith(contents) {
  const file = `${temporaryFolder()}/my table.csv`;
  fs.writeFileSync(file, contents);
  return file;
}
const read = (contents, config) => tf.data.csv(`file://${fileWith(contents)}`, config).toArray();

const CLEAN = 'id,name,size\n1,Zoë,1.5\n2,Bob,1200\n3,Cy,-0.25\n';
const ROWS = [
  {id: 1, name: 'Zoë', size: 1.5},
  {id: 2, name: 'Bob', size: 1200},
  {id: 3, name: 'Cy', size: -0.25},
];
const SEMICOLONS = CLEAN.replaceAll(',', ';');

describe('a file gives the clean result', () => {
  for (const [title, text] of Object.entries({
    'as it is': CLEAN,
    'with a byte order mark': `\ufeff${CLEAN}`,
    'with CRLF': CLEAN.replaceAll('\n', '\r\n'),
    'with CR': CLEAN.replaceAll('\n', '\r'),
    'with mixed line ends': CLEAN.replace('\n', '\r\n'),
    'with no last line end': CLEAN.trim(),
    'with blank rows': `\n${CLEAN.replace('\n2', '\n\n  \n,,\n2')}\n\n`,
    'with semicolons': SEMICOLONS,
    'with semicolons and decimal commas': SEMICOLONS.replaceAll('.', ','),
    "as R's write.csv2 saves it": SEMICOLONS.replaceAll('.', ',').replace(/\p{L}+/gu, '"$&"'),
    'with tabs': CLEAN.replaceAll(',', '\t'),
    'with bars': CLEAN.replaceAll(',', '|'),
    "with Excel's line for the delimiter": `sep=:\n${CLEAN.replaceAll(',', ':')}`,
    'with every field in quotes': `\ufeff${CLEAN.replace(/[^,\n]+/g, '"$&"')}`,
    'with spaces around the fields': CLEAN.replaceAll(',', ' , ').replace('Bob', '"Bob"'),
    'with a delimiter after each row': CLEAN.replaceAll('\n', ',\n'),
    'with an empty first column': CLEAN.replace(/^./gm, ',$&'),
  })) {
    it(title, async () => assert.deepEqual(await read(text), ROWS));
  }
});

describe('a field keeps its text', () => {
  for (const [field, text] of [
    ['"a ""good"" film"', 'a "good" film'],
    ['"a, b; c"', 'a, b; c'],
    ['"one\r\n\r\ntwo"', 'one\r\n\r\ntwo'],
    ['" padded "', ' padded '],
    ['5" disk', '5" disk'],
    ['"1,000"', '1,000'],
    ['$5', '$5'],
  ]) {
    it(JSON.stringify(field), async () => {
      assert.deepEqual(await read(`text,id\n${field},1\n`), [{text, id: 1}]);
    });
  }

  it('in a column of mostly words, and for a missing number', async () => {
    const rows = await read('a,b\nfine,NA\n100%,2\n10,3\nbad,4\n');
    assert.deepEqual(rows.map(Object.values), [
      ['fine', 'NA'],
      ['100%', 2],
      [10, 3],
      ['bad', 4],
    ]);
  });

  it('in a single column', async () => {
    assert.deepEqual(await read('a\nx;y\nz\n'), [{a: 'x;y'}, {a: 'z'}]);
  });

  it('beside empty fields, with tabs', async () => {
    assert.deepEqual(await read('a\tb\tc\n\t"x"\t\n'), [{a: undefined, b: 'x', c: undefined}]);
  });
});

describe('an error names the file and the cause', () => {
  for (const [title, contents, message, config] of [
    ['an empty file', '\n', /is empty/],
    ['a title', `Report\n${CLEAN}`, /3 in line 2, but 1 in the header, line 1.*title/],
    ['a title above semicolons', `Report\n\n${SEMICOLONS}`, /3 in line 3, but 1 .*title/],
    ['a title from a spreadsheet', `Report,,\n${CLEAN}`, /line 1 has no name for column 2.*title/],
    ['a title with as many fields', `Report,May,Rome\n${CLEAN}`, /line 2 has "id".*title/],
    ['a row of units', CLEAN.replace('\n', '\n,,cm\n'), /line 2 has "cm".*units/],
    ['a row of totals', `${CLEAN}Total,,1201.25\n`, /line 5 is a row of totals/],
    ['two files joined', CLEAN + CLEAN, /line 5 repeats the header/],
    ['a short row', 'a,b\n"x\r\ny",1\n\n2\n', /1 in line 5, but 2/],
    ['a name twice', 'a,a\n1,2\n', /two columns have the name a/],
    ['Windows-1252', Buffer.from(CLEAN, 'latin1'), /encoding is not UTF-8/],
    ['UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le'), /encoding is not UTF-8/],
    ['UTF-16 with no mark', Buffer.from('a,b\n1,2\n', 'utf16le'), /encoding is UTF-16/],
    ['an open quote', CLEAN.replace('Bob', '"Bob'), /quote in line 3 or above is not closed/],
    [
      'an open quote before another',
      'a,b\n1,"x\n2,"y"\n',
      /quote in line 3 or above is not closed/,
    ],
    ['two delimiters that fit', 'a;b,c\n1;2,5\n', /could be "," or ";"/],
    ['thousands with a comma', CLEAN.replace('1200', '"1,200"'), /line 3 has "1,200" in .* size/],
    ['thousands with a point', 'a;b\n1,5;1.200\n2;3\n', /line 2 has "1.200"/],
    ['decimal commas among tabs', 'a\tb\n1,5\tx\n2,5\ty\n', /line 2 has "1,5"/],
    ['a typographic minus', CLEAN.replace('-', '−'), /line 4 has "−0.25"/],
    ['a word for a number', CLEAN, /line 2 has "Zoë"/, {columnConfigs: {name: {dtype: 'int32'}}}],
    [
      'no label',
      'a,b\n1,\n',
      /Required column b is empty in line 2/,
      {columnConfigs: {b: {isLabel: true}}},
    ],
    ['an unknown column', CLEAN, /"age", which is none of .*id, name/, {columnConfigs: {age: {}}}],
    ['too few names', CLEAN, /columnNames has 1 names/, {columnNames: ['a']}],
    ['no names', CLEAN, /columnNames must be given/, {hasHeader: false}],
  ]) {
    it(title, () =>
      assert.rejects(read(contents, config), new RegExp(`my table\\.csv: .*${message.source}`)),
    );
  }
});

describe("the options act as in tfjs's own reader", () => {
  const text = 'a,b,c,d\n1.7,true,,x\n-2.5,0,3,\n';
  for (const [config, contents = text] of [
    [undefined],
    [{columnNames: ['p', 'q', 'r', 's']}],
    [{columnNames: ['p', 'q'], hasHeader: false}, '1,2\n3,4\n'],
    [{columnConfigs: {a: {dtype: 'int32'}, b: {dtype: 'bool', isLabel: true}, c: {default: 9}}}],
    [{columnConfigs: {c: {dtype: 'float32'}, a: {required: true}}, configuredColumnsOnly: true}],
    [{delimiter: ';'}, 'a;b,c\n1;x,y\n'],
    [{delimiter: ' '}, 'a b c\n1  3\n'],
    [{delimWhitespace: true}, 'a  b\n  1 "x y"\n'],
    [{}, ',a\n0,5\n1,6\n'],
  ]) {
    it(String(JSON.stringify(config)), async () => {
      const url = `file://${fileWith(contents)}`;
      const [ours, stock] = [tf, tfjs].map(({data}) => data.csv(url, config));
      assert.ok(ours instanceof tfjs.data.CSVDataset);
      assert.deepEqual(await ours.columnNames(), await stock.columnNames());
      assert.deepEqual(await ours.toArray(), await stock.toArray());
    });
  }

  it('but columnNames need not name an empty last column', async () => {
    assert.deepEqual(await read('a,b,\n1,2,\n', {columnNames: ['p', 'q']}), [{p: 1, q: 2}]);
  });

  it("but the dtype 'string' keeps a number's text", async () => {
    const config = {columnConfigs: {zip: {dtype: 'string'}}};
    assert.deepEqual(await read('zip\n007\n"1,2"\n', config), [{zip: '007'}, {zip: '1,2'}]);
  });
});

describe('a large file', () => {
  const textOf = (i) => `模型 ${'é'.repeat(i % 37)}\r\n"${i}"`;
  const count = 20_000;
  const lines = Array.from(
    {length: count},
    (_, i) => `${i};"${textOf(i).replaceAll('"', '""')}"\r\n`,
  );
  const contents = `id;text\r\n${lines.join('')}`;

  it('is whole across the chunks, from a file, a URL and bytes', async () => {
    const want = lines.map((_, id) => ({id, text: textOf(id)}));
    for (const dataset of [
      tf.data.csv(pathToFileURL(fileWith(contents)).href),
      tf.data.csv(`data:text/csv;base64,${Buffer.from(contents).toString('base64')}`),
      new tf.data.CSVDataset(new tf.data.FileDataSource(Buffer.from(contents))),
    ]) {
      assert.deepEqual(await dataset.toArray(), want);
    }
  });

  it('is read only as far as needed, and is not left open', async (t) => {
    const dataset = tf.data.csv(`file://${fileWith(contents)}`);
    const [opens, closes] = ['openSync', 'closeSync'].map((name) => t.mock.method(fs, name).mock);
    const [batch] = await dataset.take(3).batch(3).toArray();
    assert.deepEqual(
      [batch.id.arraySync(), opens.callCount(), closes.callCount()],
      [[0, 1, 2], 1, 1],
    );
  });

  it('names the line of a late fault', () =>
    assert.rejects(read(`${contents}1;2;3\r\n`), new RegExp(`3 in line ${2 * count + 2},`)));

  it('is refused once it changes during a pass', async () => {
    const file = fileWith(contents);
    const rows = await tf.data.csv(`file://${file}`).iterator();
    fs.renameSync(fileWith(contents), file);
    await assert.rejects(rows.toArray(), /has changed while it was being read/);
  });
});
