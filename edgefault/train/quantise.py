"""Quantisation-aware training through tfmot, with activation ranges measured on the float model."""

from typing import Any

import numpy as np
import tensorflow_model_optimization as tfmot
import tf_keras as keras

from edgefault.data.examples import Examples
from edgefault.networks.layers.keras_layers import Learned, Operation
from edgefault.train.loop import predictor
from edgefault.train.recipe import INPUT_SCALE

quantization = tfmot.quantization.keras

# TFLite gives these their input's scale, or a fixed one.
_SCALE_GIVEN = {"reshape", "transpose", "max", "max_pool", "sigmoid", "softmax"}
_CLIPPED_SHARE = 2e-5
_LEAST_RANGE = 0.01  # a dead ReLU would get a scale so small that TFLite Micro aborts


class LayerQuantisation(tfmot.quantization.keras.QuantizeConfig):
    """Weights as TFLite wants them, and a fixed output range: tfmot's starts at ±6 and barely moves."""

    def __init__(self, output_range: list[float] | None) -> None:
        self.output_range = output_range

    def get_weights_and_quantizers(self, layer: Any) -> list[tuple[Any, Any]]:
        if isinstance(layer, Operation):
            return []
        symmetric, per_channel = not isinstance(layer, Learned), isinstance(layer, keras.layers.Conv2D)
        return [
            (layer.kernel, quantization.quantizers.LastValueQuantizer(8, per_channel, symmetric, symmetric))
        ]

    def set_quantize_weights(self, layer: Any, weights: list[Any]) -> None:
        if weights:
            layer.kernel = weights[0]

    def get_activations_and_quantizers(self, layer: Any) -> list[Any]:
        return []

    def set_quantize_activations(self, layer: Any, activations: list[Any]) -> None:
        """Activations are quantised as the layer's output."""

    def get_output_quantizers(self, layer: Any) -> list[Any]:
        return (
            [quantization.quantizers.FixedQuantizer(8, *self.output_range, False)]
            if self.output_range
            else []
        )

    def get_config(self) -> dict[str, Any]:
        return {"output_range": self.output_range}


def quantisation_aware(model: Any, calibration: Examples) -> Any:
    """A copy of a folded model that rounds like int8 after every layer."""
    ranges = _output_ranges(model, calibration)

    def annotate(layer: Any) -> Any:
        return quantization.quantize_annotate_layer(layer, LayerQuantisation(ranges.get(layer.name)))

    with quantization.quantize_scope({"LayerQuantisation": LayerQuantisation}):
        aware = quantization.quantize_apply(keras.models.clone_model(model, clone_function=annotate))
    for layer in aware.layers:
        if hasattr(layer, "quantizer_vars"):  # an input's quantiser
            layer.quantizer_vars["min_var"].assign(-128 * INPUT_SCALE)
            layer.quantizer_vars["max_var"].assign(127 * INPUT_SCALE)
    return aware


def _output_ranges(model: Any, calibration: Examples) -> dict[str, list[float]]:
    layers = [
        layer
        for layer in model.layers
        if not isinstance(layer, keras.layers.InputLayer) and getattr(layer, "kind", None) not in _SCALE_GIVEN
    ]
    outputs = predictor(keras.Model(model.inputs, [layer.output for layer in layers]))(calibration)
    ranges = {}
    for layer, values in zip(layers, outputs, strict=True):
        low, high = np.quantile(values, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]).tolist()
        if getattr(layer, "kind", None) == "shift" and low > 0:
            high = min(high, 255 * low)  # a variance that rounded to zero would have no inverse root
        ranges[layer.name] = [min(low, 0.0), max(high, 0.0, min(low, 0.0) + _LEAST_RANGE)]
    return ranges
