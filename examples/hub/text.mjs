/**
 * The text of a user's file, with no byte order mark, and with \n for each line end.
 * @param {Uint8Array} bytes
 * @param {string} name
 */
export function textOf(bytes, name) {
  try {
    return new TextDecoder('utf-8', {fatal: true}).decode(bytes).replace(/\r\n?/g, '\n');
  } catch (cause) {
    throw new Error(`The encoding of ${name} is not UTF-8. Save it as UTF-8`, {cause});
  }
}
