"""The small models of tests/keras. Each function takes Keras 2 or 3, and returns a model.

`case` lists the files to write: 3.keras is the .keras file of Keras 3, 2.h5 the .h5 file of Keras 2.
An int32 input gets tokens with padding, and a float32 input gets numbers.
"""

import numpy as np
import tensorflow as tf

CASES = {}
ALL = '3.keras 3.h5 2.keras 2.h5'


def case(files='3.keras'):
    def add(build):
        CASES[build.__name__] = (build, files.split())
        return build

    return add


def compiled(model, optimizer='adam', loss='mse', **options):
    model.compile(optimizer, loss, **options)
    return model


def dense(K, units=3, activation=None):
    return K.Sequential([K.Input((4,)), K.layers.Dense(units, activation)])


@case(ALL)
def classifier(K):
    L = K.layers
    model = K.Sequential([
        K.Input((6, 6, 2)),
        L.Rescaling(0.5, 0.1),
        L.Conv2D(3, 3, padding='same', kernel_regularizer='l2', kernel_initializer='he_normal'),
        L.BatchNormalization(),
        L.LeakyReLU(0.1),
        L.UpSampling2D(interpolation='bilinear'),
        L.SeparableConv2D(2, 3, strides=2, depth_multiplier=2, activation='hard_sigmoid'),
        L.MaxPooling2D(),
        L.Flatten(),
        L.Dense(4, kernel_constraint=K.constraints.MaxNorm(1)),
    ])
    loss = K.losses.SparseCategoricalCrossentropy(from_logits=True)
    metrics = ['accuracy', K.metrics.SparseTopKCategoricalAccuracy(2)]
    return compiled(model, K.optimizers.Adam(0.01, epsilon=1e-2), loss, metrics=metrics)


@case(ALL)
def nested(K):
    """Models that are called twice, and one that is frozen, with dicts of inputs and outputs."""
    L = K.layers
    inner_input = K.Input((3,))
    hidden = L.Dense(3, 'tanh')(L.BatchNormalization()(inner_input))
    twice = K.Model(inner_input, [hidden, L.Dense(2)(hidden)])
    chain = K.Sequential([L.Dense(3), L.BatchNormalization(), L.Dense(3, trainable=False)])
    frozen = K.Sequential([K.Input((3,)), L.BatchNormalization(), L.Dense(3)])
    frozen.trainable = False
    z, a = K.Input((3,), name='z'), K.Input((2,), name='a')
    shared = L.Dense(3)
    first, _ = twice(shared(chain(chain(z))))
    second, last = twice(frozen(shared(L.Add()([first, L.Dense(3)(a)]))))
    outputs = {'q': L.Dense(1, 'sigmoid', name='q')(second), 'p': L.Dense(2, name='p')(last)}
    return compiled(
        K.Model({'z': z, 'a': a}, outputs),
        K.optimizers.SGD(0.05, momentum=0.8),
        {'q': 'binary_crossentropy', 'p': 'mae'},
        loss_weights={'q': 2, 'p': 0.5},
        metrics={'q': ['accuracy']},
    )


@case('3.keras 2.keras 2.h5')
def shared_between_models(K):
    L = K.layers
    shared = L.Dense(3, 'tanh')
    x = K.Input((3,))
    inner = K.Sequential([K.Input((3,)), shared, L.Dense(3)])
    return compiled(K.Model(x, L.Dense(2)(inner(shared(x)))), K.optimizers.Adam(0.02))


@case(ALL)
def recurrent(K):
    L = K.layers
    tokens, start = K.Input((5,), dtype='int32'), K.Input((3,))
    x = L.Embedding(9, 3, mask_zero=True)(tokens)
    x, h, c = L.LSTM(3, return_sequences=True, return_state=True)(x, initial_state=[start, start])
    x = L.Bidirectional(L.GRU(2, return_sequences=True))(x)
    step = K.Input((4,))
    x = L.TimeDistributed(K.Model(step, L.Dense(3)(L.LayerNormalization()(step))))(x)
    x = L.RNN([L.GRUCell(2), L.SimpleRNNCell(3), L.GRUCell(2)])(x)
    return compiled(K.Model([tokens, start], L.Concatenate()([x, h, c])), K.optimizers.RMSprop(0.01))


@case(ALL)
def attention(K):
    L = K.layers
    tokens = K.Input((5,), dtype='int32')
    x = L.Embedding(9, 4)(tokens)
    y = L.MultiHeadAttention(2, 2, use_bias=False)(x, x, use_causal_mask=True)
    x = L.LayerNormalization()(x + 0.5 * y)
    y, scores = L.MultiHeadAttention(1, 3, use_bias=False)(
        query=x, value=y, key=x, return_attention_scores=True
    )
    outputs = [L.GlobalAveragePooling1D()(L.Attention()([y, x])), L.Flatten()(scores)]
    return compiled(K.Model(tokens, outputs), K.optimizers.AdamW(0.01, 0.1), ['mse', 'mse'], loss_weights=[1, 3])


@case('3.keras 3.h5')
def masked_merges(K):
    L = K.layers
    first, second = (K.Input((5,), dtype='int32') for _ in range(2))
    a, b = (L.Embedding(9, 3, mask_zero=True)(tokens) for tokens in (first, second))
    plain = L.Embedding(9, 3)(first)
    merged = [merge()([a, b]) for merge in (L.Add, L.Multiply, L.Maximum, L.Concatenate)]
    merged += [L.Add()([a, plain]), L.Minimum()([plain, a, b])]
    pooled = [L.GlobalAveragePooling1D()(x) for x in merged]
    pooled.append(L.GRU(2)(L.Add()([a, L.Dense(3)(pooled[0])])))
    return compiled(K.Model([first, second], L.Concatenate()(pooled)), 'sgd')


@case('3.keras 2.h5')
def masked_transformer(K):
    """In Keras 3, attention takes the mask away from its inputs, and so from the residual."""
    L = K.layers
    tokens = K.Input((5,), dtype='int32')
    x = L.Embedding(9, 4, mask_zero=True)(tokens)
    for _ in range(2):
        x = L.LayerNormalization()(L.Add()([x, L.MultiHeadAttention(1, 3, use_bias=False)(x, x)]))
        x = L.Add()([x, L.Dense(4, 'gelu')(x)])
    outputs = [L.Dense(2)(L.GlobalAveragePooling1D()(x)), L.Dense(2)(x)]
    return compiled(K.Model(tokens, outputs), 'sgd', ['mse', 'mse'])


@case('3.keras 2.h5')
def mask_arguments(K):
    """A mask that a convolution has lost, one that is an input, and one that replaces another."""
    L = K.layers
    tokens, other = K.Input((5,), dtype='int32'), K.Input((5,), dtype='int32')
    embedding = L.Embedding(9, 3, mask_zero=True)
    x = embedding(tokens)
    convolved = L.Conv1D(2, 3, padding='same')(x)
    outputs = [
        L.LSTM(2)(convolved, mask=tf.not_equal(tokens, 0) if is_2(K) else embedding.compute_mask(tokens)),
        L.GRU(2)(x, mask=(tf if is_2(K) else K.ops).not_equal(other, 0)),
        L.SimpleRNN(2)(L.Masking()(x)),
        L.SimpleRNN(2)(convolved),
    ]
    return compiled(K.Model([tokens, other], L.Concatenate()(outputs)), 'sgd')


def is_2(K):
    return K.__name__ == 'tf_keras'


@case('3.keras 2.h5')
def tagger(K):
    """The loss leaves the padding out. The model learns its input's shape from the data."""
    L = K.layers
    model = K.Sequential([
        L.Embedding(9, 3, mask_zero=True),
        L.Bidirectional(L.LSTM(2, return_sequences=True), 'sum'),
        L.TimeDistributed(L.Dense(3, 'softmax')),
    ])
    model.build((None, 5))
    model.takes_tokens = True
    return compiled(model, 'rmsprop', 'sparse_categorical_crossentropy', metrics=['accuracy'])


@case('3.keras 2.h5')
def training_argument(K):
    """Keras 2 obeys it. In Keras 3, `fit` and `predict` override it."""
    L = K.layers
    x = K.Input((3,))
    base = K.Sequential([K.Input((3,)), L.Dense(3, use_bias=False), L.BatchNormalization()])
    y = L.BatchNormalization(momentum=1.0)(base(x, training=False), training=True)
    return compiled(K.Model(x, L.Dense(2)(y)), 'sgd')


@case('3.keras 3.h5')
def thawed_in_frozen(K):
    L = K.layers
    inner = K.Input((3,))
    base = K.Model(inner, L.Dense(3)(L.BatchNormalization()(L.Dense(3)(inner))))
    base.trainable = False
    base.layers[-1].trainable = True
    return compiled(K.Sequential([K.Input((3,)), base, L.Dense(2)]), K.optimizers.Adam(0.02))


@case('3.keras 3.h5')
def operations(K):
    ops = K.ops
    x = K.Input((4, 3))
    y = K.layers.Dense(4)(x)
    left, right = ops.split(y, 2, axis=-1)
    y = ops.concatenate([left * ops.sigmoid(right), y[:, ::-1, 1:3] - np.float32([1, 2])], axis=1)
    y = ops.where(y > 0.2, y, ops.maximum(y, -np.inf) / 4)
    y = ops.mean(ops.reshape(y, (-1, 2, 8)), axis=1) + ops.cast(y[:, 0, :1] > 0, 'float32')
    return compiled(K.Model(x, K.layers.Add()([y, 2 - y**2])), 'sgd')


@case('2.h5')
def tf_functions(K):
    x = K.Input((4, 3))
    y = K.layers.Dense(4)(x)
    y = tf.concat([tf.nn.relu(y[..., :2]) * 3, 1 - y[:, ::-1, 1:3]], axis=1)
    y = tf.reduce_mean(tf.reshape(y, (-1, 2, 8)), axis=1) / (tf.square(y[:, 0, :1]) + 1)
    y = tf.matmul(tf.expand_dims(y, -1), tf.transpose(tf.expand_dims(y, -1), perm=[0, 2, 1]))
    return compiled(K.Model(x, tf.nn.softmax(tf.clip_by_value(y, -0.5, 0.5))), 'sgd')


@case('3.keras 3.h5')
def newer_layers(K):
    L = K.layers
    x = K.Input((6, 4))
    norm = L.Normalization()
    norm.adapt(np.random.default_rng(0).normal(1, 2, (9, 6, 4)))
    y = L.RMSNormalization()(L.Identity()(norm(x)))
    y = L.GroupQueryAttention(2, 2, 1, use_bias=False)(y, y)
    y = L.GroupNormalization(2)(L.EinsumDense('abc,cd->abd', (6, 4), bias_axes='d')(y))
    y = L.Conv1DTranspose(2, 3, strides=2, activation='hard_silu')(L.Subtract()([x, y]))
    return compiled(K.Model(x, y), 'sgd')


@case('3.keras 2.h5')
def images(K):
    L = K.layers
    return compiled(
        K.Sequential([
            K.Input((2, 7, 7, 2)),
            L.ConvLSTM2D(2, 3, padding='same'),
            L.Resizing(8, 6),
            L.ZeroPadding2D(((1, 0), (0, 2))),
            L.DepthwiseConv2D(2, dilation_rate=2),
            L.PReLU(shared_axes=[1, 2]),
            L.Conv2DTranspose(2, 3, strides=2, padding='same'),
            L.Cropping2D(1),
            L.CenterCrop(6, 6),
            L.Conv2D(4, 2, activation=L.LeakyReLU(0.05)),
            L.AveragePooling2D(2, padding='same'),
            L.ReLU(1.5, 0.1),
            L.Permute((2, 1, 3)),
            L.Reshape((-1, 4)),
            L.Conv1D(2, 2, padding='causal', activity_regularizer='l1'),
            L.Softmax(axis=1),
        ]),
        'sgd',
    )


@case('3.keras 3.h5 2.h5')
def assorted(K):
    """Layers that only predict here, since they draw random numbers in training."""
    L = K.layers
    image, ids = K.Input((4, 4, 2)), K.Input((5,), dtype='int32')
    norm = L.Normalization()
    norm.adapt(np.random.default_rng(0).normal(1, 2, (9, 4, 4, 2)))
    x = L.RandomRotation(0.1)(L.RandomFlip()(norm(L.Rescaling([0.5, 2.0])(image))))
    x = L.GroupNormalization(1)(L.SpatialDropout2D(0.2)(L.GaussianNoise(0.1)(x)))
    x = L.Dropout(0.3, seed=1)(L.Reshape((4, 8))(L.ELU(0.5)(x)))
    forward, backward = L.Bidirectional(L.SimpleRNN(2, dropout=0.1), merge_mode=None)(x)
    words = L.GlobalMaxPooling1D()(L.MaxPooling1D()(L.SpatialDropout1D(0.1)(L.Embedding(9, 2)(ids))))
    cosine = L.Dot(1, normalize=True)([forward, words])
    repeated = L.LSTM(2, go_backwards=True)(L.RepeatVector(2)(L.Average()([backward, words])))
    counts = L.Dense(2, 'swish')(L.CategoryEncoding(9, 'count')(ids))
    return K.Model([image, ids], [cosine, repeated, counts, L.Dense(2)(ids)])


@case('3.keras 3.h5')
def odd_names(K):
    x = y = K.Input((3,), name='constructor')
    for name in ('__proto__', 'toString', 'Größe', 'My_Layer', '_hidden'):
        y = K.layers.Dense(3, name=name)(y)
    return K.Model(x, y)


def optimizer_case(name, files, make):
    def build(K):
        layers = [K.Input((4,)), K.layers.Dense(4, 'tanh'), K.layers.Dense(4)]
        return compiled(K.Sequential(layers), make(K.optimizers))

    CASES[name] = (build, files.split())


# The large epsilons show where each one stands in its formula.
for arguments in [
    ('amsgrad', '3.keras 2.h5', lambda O: O.Adam(0.1, 0.5, 0.3, 1e-2, amsgrad=True, clipnorm=0.2)),
    ('nadam', '3.keras 2.h5', lambda O: O.Nadam(0.05, epsilon=1e-2, global_clipnorm=0.3)),
    ('adamax', '3.keras', lambda O: O.Adamax(0.05, epsilon=1e-2, clipvalue=0.05)),
    ('adagrad', '3.keras', lambda O: O.Adagrad(0.1, 0.3, epsilon=0.1, weight_decay=0.2)),
    ('adadelta', '3.keras', lambda O: O.Adadelta(1.0, epsilon=1e-2)),
    ('lion', '3.keras', lambda O: O.Lion(0.02)),
    ('centered', '3.keras 2.h5', lambda O: O.RMSprop(0.02, 0.8, 0.5, 1e-2, centered=True)),
    ('exponential', '3.keras', lambda O: O.SGD(O.schedules.ExponentialDecay(0.2, 2, 0.5, True), 0.9, True)),
    ('cosine', '3.h5', lambda O: O.Adam(O.schedules.CosineDecay(0.01, 3, 0.1, 'c', 0.1, 3))),
    ('restarts', '3.keras', lambda O: O.SGD(O.schedules.CosineDecayRestarts(0.2, 1.3, 2, 0.7, 0.1))),
    ('piecewise', '3.keras', lambda O: O.SGD(O.schedules.PiecewiseConstantDecay([2, 3], [0.2, 0.1, 0.3]))),
    ('polynomial', '2.keras', lambda O: O.SGD(O.schedules.PolynomialDecay(0.2, 3, 0.01, 2, True))),
    ('legacy_adam', '2.h5', lambda O: O.legacy.Adam(0.05, epsilon=1e-2, decay=0.3)),
    ('legacy_rmsprop', '2.h5', lambda O: O.legacy.RMSprop(0.02, epsilon=1e-2)),
    ('legacy_adagrad', '2.h5', lambda O: O.legacy.Adagrad(0.1, epsilon=0.1)),
]:
    optimizer_case(*arguments)


@case('3.keras 2.h5')
def objectives(K):
    x = K.Input((4,))
    names = ('binary', 'smooth', 'cosine', 'logits')
    outputs = [K.layers.Dense(3, 'softmax' if n == 'smooth' else None, name=n)(x) for n in names]
    losses = [
        K.losses.BinaryCrossentropy(from_logits=True, label_smoothing=0.2),
        K.losses.CategoricalCrossentropy(label_smoothing=0.1),
        'cosine_similarity',
        K.losses.CategoricalCrossentropy(from_logits=True),
    ]
    M = K.metrics
    metrics = [
        [M.BinaryAccuracy(threshold=0.0), M.AUC(from_logits=True)],
        ['accuracy', M.TopKCategoricalAccuracy(2)],
        [M.RootMeanSquaredError(), M.CosineSimilarity(), 'mae'],
        [M.CategoricalCrossentropy(from_logits=True)],
    ]
    return compiled(K.Model(x, outputs), 'sgd', losses, metrics=metrics)


@case('2.h5')
def huber(K):
    return compiled(dense(K), 'sgd', K.losses.Huber(0.3))


@case()
def custom(K):
    class Gain(K.layers.Layer):
        def __init__(self, top_value=1.0, **kwargs):
            super().__init__(**kwargs)
            self.top_value = top_value
            self.inner_dense = K.layers.Dense(3)

        def build(self, shape):
            self.gain = self.add_weight(shape=(3,), name='gain')
            self.inner_dense.build(shape)

        def call(self, x):
            return self.inner_dense(x) * self.gain * self.top_value

    x = K.Input((4,))
    y = K.layers.Lambda(lambda t: t * 2, name='double')(Gain(3.0, name='gain')(x))
    return K.Model(x, y)


@case('3.keras')
def mixed(K):
    layers = [K.Input((4,)), K.layers.Dense(3, dtype='mixed_float16', name='half')]
    layers += [K.layers.Dense(3, dtype=policy) for policy in ('bfloat16', 'float16', 'float64')]
    return K.Sequential(layers)
