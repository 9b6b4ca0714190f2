// Checks of the arguments that users pass to tfjs-node's functions.

export function requireOneOf(name: string, value: unknown, choices: unknown[]): void {
  if (choices.includes(value)) return;
  const list = choices.map((choice) => JSON.stringify(choice)).join(' or ');
  throw new Error(`${name} must be ${list}, not ${JSON.stringify(value)}`);
}

export function requireInteger(name: string, value: number, least: number, most = Infinity): void {
  if (Number.isSafeInteger(value) && value >= least && value <= most) return;
  const range = most === Infinity ? `of at least ${least}` : `from ${least} to ${most}`;
  throw new Error(`${name} must be an integer ${range}, not ${value}`);
}
