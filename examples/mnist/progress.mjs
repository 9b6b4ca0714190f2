// A progress bar for model.fit.

const BAR_WIDTH = 24;

/**
 * Redraws one line per epoch on a terminal. Elsewhere it prints each epoch's last state only.
 * @param {number} epochs
 * @param {number} steps In an epoch.
 * @returns {import('@tensorflow/tfjs').CustomCallbackArgs}
 */
export function progressBar(epochs, steps) {
  let epoch = 0;
  let start = 0;
  let totalLoss = 0;
  return {
    onEpochBegin(index) {
      [epoch, start, totalLoss] = [index + 1, performance.now(), 0];
    },
    onBatchEnd(index, logs) {
      const done = index + 1;
      totalLoss += logs?.loss ?? NaN;
      if (done < steps && !(process.stdout.isTTY && done % 5 === 0)) return;
      const bar = '█'.repeat(Math.round((BAR_WIDTH * done) / steps)).padEnd(BAR_WIDTH, '░');
      const loss = (totalLoss / done).toFixed(4);
      const time = ((performance.now() - start) / done).toFixed(1);
      const line = `epoch ${epoch}/${epochs} ${bar} ${done}/${steps}  loss ${loss}  ${time} ms/step`;
      process.stdout.write(process.stdout.isTTY ? `\r${line}\x1b[K` : line);
      if (done === steps) process.stdout.write('\n');
    },
  };
}
