// The meaning of file:// in tfjs-node: a plain path follows it, relative or absolute.
import path from 'node:path';
import url from 'node:url';

const SCHEME = 'file://';

export function isFileUrl(place: unknown): place is string {
  return typeof place === 'string' && place.startsWith(SCHEME);
}

/** A URL has a slash before a drive's letter, which a path on Windows has not. */
const toNative = (absolute: string): string =>
  path.sep === '\\' ? absolute.replace(/^\/(?=[a-z]:)/i, '') : absolute;

/**
 * Programs also pass the result of pathToFileURL, which writes a space as %20. So the escapes of an
 * absolute path are decoded if that function would write them just so.
 */
export function pathOf(fileUrl: string): string {
  const literal = fileUrl.slice(SCHEME.length);
  if (!literal.startsWith('/')) return literal;
  try {
    const decoded = toNative(decodeURIComponent(literal));
    if (url.pathToFileURL(decoded).href.endsWith(literal)) return decoded;
  } catch {
    // A percent sign that starts no escape is part of a name.
  }
  return toNative(literal);
}
