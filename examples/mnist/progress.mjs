// A progress bar for one epoch of model.fit.

const BAR_WIDTH = 24;

/**
 * Redraws its line on a terminal. Elsewhere it prints the last state only.
 * @param {string} title
 * @param {number} steps
 * @returns {import('@tensorflow/tfjs').CustomCallbackArgs}
 */
export function progressBar(title, steps) {
  const start = performance.now();
  let totalLoss = 0;
  return {
    onBatchEnd(index, logs) {
      const done = index + 1;
      totalLoss += logs?.loss ?? NaN;
      if (done < steps && !(process.stdout.isTTY && done % 5 === 0)) return;
      const bar = '█'.repeat(Math.round((BAR_WIDTH * done) / steps)).padEnd(BAR_WIDTH, '░');
      const loss = (totalLoss / done).toFixed(4);
      const time = ((performance.now() - start) / done).toFixed(1);
      const line = `${title} ${bar} ${done}/${steps}  loss ${loss}  ${time} ms/step`;
      process.stdout.write(process.stdout.isTTY ? `\r${line}\x1b[K` : line);
      if (done === steps) process.stdout.write('\n');
    },
  };
}
