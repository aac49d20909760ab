import math

import numpy as np
import pytest

from edgefault.train.quiet import load_tensorflow


def published_steps(weights, gradient, rate, steps, beta_1=0.9, beta_2=0.99):
    """Algorithm 2 of Liu et al., with the threshold of 5 that PyTorch uses."""
    mean = square = 0
    longest = 2 / (1 - beta_2) - 1
    for step in range(1, steps + 1):
        slope = gradient(weights)
        mean, square = beta_1 * mean + (1 - beta_1) * slope, beta_2 * square + (1 - beta_2) * slope**2
        move, length = mean / (1 - beta_1**step), longest - 2 * step * beta_2**step / (1 - beta_2**step)
        if length > 5:
            rectifier = math.sqrt(
                (length - 4) * (length - 2) * longest / (longest - 4) / (longest - 2) / length
            )
            move = move * rectifier * np.sqrt((1 - beta_2**step) / square)
        weights = weights - rate * move
    return weights


def test_it_takes_the_published_steps_and_penalises_kernels_alone():
    load_tensorflow()
    import tensorflow as tf

    from edgefault.train.radam import RAdam

    kernel, bias = tf.Variable([[1.0, -2.0]]), tf.Variable([0.5])
    optimiser = RAdam(lambda step: 0.05, l2=0.5)
    for _ in range(30):
        optimiser.apply_gradients([(kernel - 3, kernel), (bias - 3, bias)])
    expected = published_steps(np.array([1, -2, 0.5]), lambda w: w - 3 + [0.5, 0.5, 0] * w, 0.05, 30)
    assert [*kernel.numpy()[0], *bias.numpy()] == pytest.approx(expected, abs=1e-3)
