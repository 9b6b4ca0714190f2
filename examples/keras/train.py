"""Trains a small network on the curve y = sin x, and saves it for the page beside this script.

Usage: python train.py [FILE]
"""

import pathlib
import sys

import keras
import numpy as np

keras.utils.set_random_seed(0)
x = np.linspace(-3, 3, 256, dtype='float32')[:, None]

model = keras.Sequential([
    keras.Input((1,)),
    keras.layers.Dense(32, activation='tanh'),
    keras.layers.Dense(32, activation='tanh'),
    keras.layers.Dense(1),
])
model.compile(optimizer=keras.optimizers.Adam(0.01, clipnorm=1), loss='mse')
model.fit(x, np.sin(x), epochs=60, verbose=0)
print('Loss:', model.evaluate(x, np.sin(x), verbose=0))

model.save(sys.argv[1] if len(sys.argv) > 1 else pathlib.Path(__file__).with_name('model.keras'))
