// Loads the model that train.py has saved, and trains it further on another curve.
import * as tf from 'tfjs-backend-wasmgrad/tfjs';

const button = document.querySelector('button')!;
const output = document.querySelector('output')!;

await tf.setBackend('wasmgrad');
const x = tf.linspace(-3, 3, 128).reshape([-1, 1]);
const y = tf.tidy(() => x.add(1).sin().add(x.mul(0.2)));

function draw(id: string, heights: tf.Tensor): void {
  const points = tf.tidy(() => tf.concat([x, heights.neg()], 1).dataSync());
  document.getElementById(id)!.setAttribute('points', points.join());
}

function show(model: tf.LayersModel): void {
  tf.tidy(() => {
    draw('model', model.predict(x) as tf.Tensor);
    const [loss] = (model.evaluate(x, y) as tf.Scalar).dataSync();
    output.textContent = `Loss ${loss.toFixed(4)} after ${model.optimizer.iterations} steps`;
  });
}

try {
  // The file holds the loss and the optimizer, so the model needs no `compile`.
  const model = await tf.loadLayersModel('model.keras');
  const fineTune = async (): Promise<void> => {
    button.disabled = true;
    const onEpochEnd = async (): Promise<void> => {
      show(model);
      await tf.nextFrame();
    };
    await model.fit(x, y, {epochs: 50, callbacks: {onEpochEnd}});
    button.disabled = false;
  };
  draw('target', y);
  show(model);
  button.onclick = () => void fineTune();
  button.disabled = false;
} catch (error) {
  output.textContent = `${(error as Error).message}. Run train.py first.`;
}
