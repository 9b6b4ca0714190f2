// A stand-in for a browser's canvas.

globalThis.ImageData = class {
  constructor(data, width, height) {
    Object.assign(this, {data, width, height});
  }
};

export function createCanvas() {
  const canvas = {width: 7, height: 7};
  const context = {
    putImageData: (image) => (canvas.image = image),
    getImageData: () => canvas.image,
  };
  return Object.assign(canvas, {getContext: () => context});
}
