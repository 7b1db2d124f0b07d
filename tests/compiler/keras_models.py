"""Small Keras networks that between them make TensorFlow's converter emit every operator that we read."""


def mobile_block(layers, x):
    x = layers.Activation("hard_swish")(layers.Conv2D(8, 3, 2, "same")(x))
    path = layers.ReLU(6.0)(layers.DepthwiseConv2D(5, padding="same")(x))
    gate = layers.Conv2D(4, 1, activation="relu")(layers.GlobalAveragePooling2D(keepdims=True)(path))
    path = layers.Multiply()([path, layers.Conv2D(8, 1, activation="hard_sigmoid")(gate)])
    gate = layers.Dense(8, activation="sigmoid")(layers.GlobalMaxPooling2D()(path))
    x = layers.Add()([x, layers.Multiply()([path, layers.Reshape((1, 1, 8))(gate)])])
    x = layers.DepthwiseConv2D(3, 2, depth_multiplier=2)(layers.ZeroPadding2D(1)(x))
    return layers.Dense(5, activation="softmax")(layers.GlobalAveragePooling2D()(x))


def branches(layers, x):
    x = layers.Normalization(mean=[0.1, -0.2, 0.3], variance=[0.5, 1, 2])(x)
    wide = layers.Conv2D(6, (1, 5), padding="same", dilation_rate=(1, 2))(x)
    tall = layers.Conv2D(6, (4, 1), padding="same", groups=3)(x)
    x = layers.Concatenate()([layers.Maximum()([wide, tall]), layers.ReLU()(x), layers.ReLU(6.0)(tall)])
    x = layers.BatchNormalization()(layers.MaxPooling2D(3, 2, "same")(x))
    x = layers.AveragePooling2D(2, padding="same")(layers.Cropping2D(((1, 0), (0, 1)))(x))
    return layers.Dense(4)(layers.Flatten()(layers.Permute((2, 1, 3))(x)))


def signal(layers, x):
    x = layers.MaxPooling1D(2)(layers.Conv1D(8, 16, 4, "same", activation="relu")(x))
    path = layers.Conv1D(8, 3, padding="causal", dilation_rate=2)(x)
    x = layers.Add()([x, layers.SeparableConv1D(8, 3, padding="same")(layers.LeakyReLU(0.2)(path))])
    x = layers.Dense(6, activation="tanh")(layers.AveragePooling1D(3, 2)(layers.ZeroPadding1D(1)(x)))
    pooled = layers.Subtract()([layers.GlobalMaxPooling1D()(x), layers.GlobalAveragePooling1D()(x)])
    return layers.Dense(3)(layers.Concatenate()([pooled, layers.Flatten()(x)]))


def dilated(layers, x):
    x = layers.Conv1D(6, 3, padding="same", dilation_rate=4, activation="relu")(x)
    x = layers.DepthwiseConv2D((1, 3), dilation_rate=(1, 3))(layers.Reshape((1, -1, 6))(x))
    return layers.Dense(3)(layers.Flatten()(x))


def upsampling(layers, x):
    return layers.Conv2D(2, 1)(layers.Conv2DTranspose(4, 2, 2, name="enlarge")(x))
