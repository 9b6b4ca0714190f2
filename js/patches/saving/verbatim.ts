// tfjs turns every key and string of a config to snake case when it saves, and to camel case when it
// loads. That makes 'newYork' of 'NewYork' and of 'new_york'. A layer with such text is saved as JSON.
import type {Entry} from './config.js';

/** The lists of references, in which tfjs leaves the names of layers alone. */
const REFERENCES = /^(inboundNodes|inputLayers|outputLayers)$/;

/** Only camel case comes back as it was: no underscore, and each capital after a small letter. */
function isCamelCase(text: string): boolean {
  const rest = text.replace(/([a-z])[A-Z]/g, '$1');
  return !rest.includes('_') && rest === rest.toLowerCase();
}

function survives(value: unknown, key = ''): boolean {
  if (typeof value === 'string') {
    if (key === 'name' || REFERENCES.test(key)) return true;
    return isCamelCase(key === 'className' ? value.toLowerCase() : value);
  }
  if (Array.isArray(value)) {
    return value.every((member) => survives(member, REFERENCES.test(key) ? key : ''));
  }
  return Object.entries(value ?? {}).every(([k, member]) => isCamelCase(k) && survives(member, k));
}

export function protect(entry: Entry): Entry {
  if (survives(entry)) return entry;
  return {className: entry.className, config: {}, verbatim: {name: JSON.stringify(entry)}};
}

export const restore = (entry: Entry): Entry =>
  entry.verbatim ? (JSON.parse(entry.verbatim.name) as Entry) : entry;
