import './main.js';

// Not every driver hears a worker's console.
console.log = (text) => postMessage(text);
