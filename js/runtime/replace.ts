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

/** Runs `action` while some fields of several objects have other values. */
export function whileAssigned<R>(changes: [target: object, fields: object][], action: () => R): R {
  const before = changes.map(([target, fields]): [object, object] => [
    target,
    Object.fromEntries(Object.keys(fields).map((key) => [key, Reflect.get(target, key)])),
  ]);
  for (const [target, fields] of changes) Object.assign(target, fields);
  try {
    return action();
  } finally {
    for (const [target, fields] of before) Object.assign(target, fields);
  }
}
