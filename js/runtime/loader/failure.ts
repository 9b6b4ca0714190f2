// A time limit for the steps of start-up.

/**
 * Rejects if the promise has not settled in time. The app may block the event loop for long, and no
 * answer can arrive meanwhile. So this counts the ticks of a timer, and such a block is one tick.
 */
export function within<T>(seconds: number, promise: Promise<T>): Promise<T> {
  let timer: ReturnType<typeof setInterval>;
  const timeout = new Promise<never>((_, reject) => {
    let ticks = 0;
    timer = setInterval(() => {
      if (++ticks === seconds) reject(new Error(`no answer in ${seconds} s`));
    }, 1000);
  });
  return Promise.race([promise, timeout]).finally(() => clearInterval(timer));
}
