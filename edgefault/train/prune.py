"""Channel pruning. Zeroed weights save nothing on a microcontroller, so whole channels are removed."""

import numpy as np
import tensorflow as tf
import tensorflow_model_optimization as tfmot

from edgefault.networks.layers.builder import Layout, Network
from edgefault.train.loop import AfterStep

_ROUNDS = 12


def gate_pruner(network: Network, widths: dict[str, int], first_step: int, last_step: int) -> AfterStep:
    """Closes the weakest gates, on tfmot's cubic schedule.

    The wrappers stay out of the model, where their checks would slow every step.
    """
    sparsity = tfmot.sparsity.keras
    every = max((last_step - first_step) // _ROUNDS, 1)
    wrappers = []
    for group, gate in network.builder.gates.items():
        share = 1 - widths[group] / network.builder.widths[group]
        if share > 0:
            schedule = sparsity.PolynomialDecay(
                0, share, first_step, first_step + _ROUNDS * every, frequency=every
            )
            wrappers.append(sparsity.prune_low_magnitude(gate, schedule))
            wrappers[-1].build(gate.kernel.shape)

    @tf.function(autograph=False)
    def update_masks(step: tf.Tensor) -> None:
        for wrapper in wrappers:
            wrapper.pruning_step.assign(step)
            wrapper.pruning_obj.conditional_mask_update()

    @tf.function(autograph=False)
    def apply_masks() -> None:
        for wrapper in wrappers:
            wrapper.pruning_obj.weight_mask_op()

    def after_step(step: int) -> None:
        if step >= first_step:
            if (step - first_step) % every == 0:
                update_masks(tf.constant(step, tf.int64))
            apply_masks()

    return AfterStep(after_step, [variable for wrapper in wrappers for variable in wrapper.variables])


def narrowed(network: Network, widths: dict[str, int]) -> Network:
    """The same network without the channels whose gates are weakest."""
    kept = {
        group: np.sort(np.argsort(-np.abs(gate.kernel.numpy()), kind="stable")[: widths[group]])
        for group, gate in network.builder.gates.items()
    }

    def channels(layout: Layout) -> np.ndarray:
        starts = np.cumsum([0, *(width for _, width in layout)])
        runs = zip(starts, layout, strict=False)
        return np.concatenate(
            [start + (kept[group] if group else np.arange(width)) for start, (group, width) in runs]
        )

    narrow = Network.build(network.design, widths, folded=False)
    for name, wiring in network.builder.wiring.items():
        for part in filter(None, (name, wiring.normalisation, wiring.gate)):
            weights = [
                values[..., channels(wiring.outputs)]
                for values in network.model.get_layer(part).get_weights()
            ]
            if part == name and wiring.inputs:
                weights[0] = weights[0][..., channels(wiring.inputs), :]
            narrow.model.get_layer(part).set_weights(weights)
    return narrow


def folded(network: Network) -> Network:
    """The same function, with batch normalisation and gates inside the weights."""
    plain = Network.build(network.design, network.builder.widths, folded=True)
    for name, wiring in network.builder.wiring.items():
        weights = network.model.get_layer(name).get_weights()
        if wiring.normalisation:
            normalisation = network.model.get_layer(wiring.normalisation)
            offset, mean, variance = normalisation.get_weights()
            (gate,) = network.model.get_layer(wiring.gate).get_weights()
            gain = 1 / np.sqrt(variance + normalisation.epsilon)
            weights = [weights[0] * gain * gate, (offset - mean * gain) * gate]
        plain.model.get_layer(name).set_weights(weights)
    return plain
