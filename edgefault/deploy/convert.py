"""From a quantisation-aware Keras model to a full-int8 `.tflite`."""

from typing import Any

import numpy as np
import tensorflow as tf

from edgefault.errors import ToolError
from edgefault.graph import read_graph
from edgefault.train.quiet import quiet
from edgefault.train.recipe import INPUT_SCALE


def convert(model: Any, samples: list[np.ndarray]) -> bytes:
    """`samples` are int8 inputs; they give a range to any tensor that training did not quantise."""
    shapes = [tf.TensorSpec((1, *x.shape[1:]), name=x.name) for x in model.inputs]
    function = tf.function(lambda *inputs: model(list(inputs), training=False), autograph=False)
    with quiet():
        # Unlike from_keras_model, this keeps the order of inputs and outputs.
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function(*shapes)])
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: (
            [x[None] * np.float32(INPUT_SCALE) for x in row] for row in zip(*samples, strict=True)
        )
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
        tflite: bytes = converter.convert()
    for tensor, shape in zip(read_graph(tflite).inputs, shapes, strict=True):
        if (tuple(tensor.shape), tensor.scale, tensor.zero_point) != (tuple(shape.shape), INPUT_SCALE, 0):
            raise ToolError(f"the converter changed input {shape.name}, which no longer fits the front end")
    return tflite
