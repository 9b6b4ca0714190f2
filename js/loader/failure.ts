// Turning what can go wrong at start-up into a sentence.

export function messageOf(error: unknown): string {
  return String((error as Error | undefined)?.message ?? error);
}

/** Rejects if the promise has not settled in time. */
export function within<T>(seconds: number, promise: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`no answer in ${seconds} s`)), 1000 * seconds);
    promise.finally(() => clearTimeout(timer)).then(resolve, reject);
  });
}
