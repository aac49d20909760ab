"""The few layers that Keras lacks."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
import tf_keras as keras

OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": lambda pair: pair[0] + pair[1],
    "subtract": lambda pair: pair[0] - pair[1],
    "multiply": lambda pair: pair[0] * pair[1],
    "square": lambda x: x * x,  # TFLite leaves its own SQUARE in float
    "scale": lambda x, by: x * by,
    "shift": lambda x, by: x + by,
    "rsqrt": tf.math.rsqrt,
    "relu": tf.nn.relu,
    "sigmoid": tf.sigmoid,
    "softmax": tf.nn.softmax,
    "mean": lambda x, axes, keep=False: tf.reduce_mean(x, axes, keepdims=keep),
    "max": lambda x, axes, keep=False: tf.reduce_max(x, axes, keepdims=keep),
    "max_pool": lambda x, size: tf.nn.max_pool2d(x, list(size), list(size), "VALID"),
    "matmul": lambda pair, transposed=False: tf.matmul(pair[0], pair[1], transpose_b=transposed),
    "concat": lambda parts: tf.concat(parts, -1),
    "reshape": lambda x, shape: tf.reshape(x, [-1, *shape]),
    "transpose": lambda x, order: tf.transpose(x, order),
}


@keras.utils.register_keras_serializable("edgefault")
class Operation(keras.layers.Layer):
    """One of OPERATIONS."""

    def __init__(self, kind: str, arguments: dict[str, Any], **options: Any) -> None:
        super().__init__(**options)
        self.kind = kind
        self._arguments = lambda: arguments  # hidden from Keras, which would wrap the lists inside

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs: Any, **_: Any) -> Any:
        return OPERATIONS[self.kind](inputs, **self._arguments())

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kind": self.kind, "arguments": self._arguments()}


@keras.utils.register_keras_serializable("edgefault")
class Learned(keras.layers.Layer):
    """Adds, or multiplies by, a trained tensor shaped like the input's last `axes` axes."""

    def __init__(self, kind: str, start: str, axes: int = 1, **options: Any) -> None:
        super().__init__(**options)
        self.kind, self.start, self.axes = kind, start, axes

    def build(self, shape: Any) -> None:
        self.kernel = self.add_weight("kernel", shape[-self.axes :], initializer=self.start)

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs: Any, **_: Any) -> Any:
        return OPERATIONS[self.kind]([inputs, self.kernel])

    def get_prunable_weights(self) -> list[Any]:
        return [self.kernel]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kind": self.kind, "start": self.start, "axes": self.axes}


class Dropout(keras.layers.Layer):
    """Its randomness is a weight, so a checkpoint holds it. That of Keras's own layer cannot be restored."""

    def __init__(self, rate: float, **options: Any) -> None:
        super().__init__(**options)
        self.rate = rate
        # Initialisers draw from a generator of this thread's own; other threads may draw from `random`.
        start = keras.initializers.RandomUniform(0, 2**24)((2,))
        self.seed = tf.Variable(tf.cast(start, tf.int64), trainable=False)

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs: Any, training: bool = False) -> Any:
        if not training:
            return inputs
        return tf.nn.experimental.stateless_dropout(inputs, self.rate, self.seed.assign_add([0, 1]))


class Prototypes(keras.layers.Dense):
    """Minus the squared distance to each class's prototype c, but for the |z|² that all classes share.

    That is 2 z·c - |c|²: a dense layer whose bias follows from its kernel, and which folds into a plain one.
    """

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs: Any, **_: Any) -> Any:
        return inputs @ self.kernel + self._tied_bias()

    def get_weights(self) -> list[Any]:
        return [self.kernel.numpy(), self._tied_bias().numpy()]

    def _tied_bias(self) -> Any:
        return -tf.reduce_sum(tf.square(self.kernel), 0) / 4
