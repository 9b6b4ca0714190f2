/** Replaces a method. `make` gets the original, and returns the method that takes its place. */
export function replace<T, K extends keyof T>(target: T, name: K, make: (original: T[K]) => T[K]) {
  target[name] = make(target[name]);
}

/** Runs `action` while a method is replaced. */
export function whileReplaced<T, K extends keyof T, R>(
  target: T,
  name: K,
  make: (original: T[K]) => T[K],
  action: () => R,
): R {
  const original = target[name];
  target[name] = make(original);
  try {
    return action();
  } finally {
    target[name] = original;
  }
}
