// The ops whose attributes are text.
import {textAttr} from '../graph.js';
import type {Mend, Mends} from '../mend.js';

/** Syntax of RE2 that JavaScript would read as something else. */
const ONLY_IN_RE2 = /^\\[pPAzQCa]$|^\\x\{$|^\[:\^?\w+:\]$/;
const TOKEN = /\\x\{|\\.|\[:\^?\w+:\]/gs;

const StaticRegexReplace: Mend = (node) => {
  // Early releases of tfjs lack the op, and say so themselves.
  if (!node.category) return;
  const pattern = textAttr(node, 'pattern');
  const foreign = pattern.match(TOKEN)?.find((token) => ONLY_IN_RE2.test(token));
  if (foreign) throw new Error(`the attribute pattern has ${foreign}, which JavaScript lacks`);
  node.attrParams.pattern.value = pattern;
  // RE2 writes a group as \1, and JavaScript as $01.
  node.attrParams.rewrite.value = textAttr(node, 'rewrite').replace(/\\[\d\\]|\$/g, (token) => {
    return {$: '$$', '\\\\': '\\', '\\0': '$&'}[token] ?? `$0${token[1]}`;
  });
};

const StringNGrams: Mend = (node) => {
  node.attrParams.separator.value = textAttr(node, 'separator');
  node.attrParams.leftPad.value = textAttr(node, 'left_pad');
  node.attrParams.rightPad.value = textAttr(node, 'right_pad');
};

export const textOps: Mends = {StaticRegexReplace, StringNGrams};
