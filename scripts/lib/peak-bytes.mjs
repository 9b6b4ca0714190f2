/**
 * The least memory limit, to within a kilobyte, under which the action succeeds.
 * @param {(bytes: number) => void} setMemoryLimit
 * @param {() => void} action
 */
export function peakBytes(setMemoryLimit, action) {
  let [low, high] = [0, 2 ** 32];
  while (high - low > 1024) {
    const limit = (low + high) / 2;
    setMemoryLimit(limit);
    try {
      action();
      high = limit;
    } catch (error) {
      if (!String(error).includes('out of memory')) throw error;
      low = limit;
    } finally {
      setMemoryLimit(Infinity);
    }
  }
  return high;
}
