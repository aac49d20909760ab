"""The network that fine-tuning starts from."""

import numpy as np
import tf_keras as keras

from edgefault.data.examples import Examples
from edgefault.errors import InputError
from edgefault.networks.layers.builder import Network
from edgefault.train.loop import predictor
from edgefault.train.recipe import Recipe

_ABSENT_LOGIT = -8.0


def started_network(recipe: Recipe, examples: Examples) -> Network:
    """Folded, so that a few records cannot upset its batch normalisation."""
    weights = dict(recipe.start or {})
    network = Network.build(recipe.design, recipe.pruned_widths, folded=True)
    is_new = bool(recipe.class_layer) and f"{recipe.class_layer}.0" not in weights
    variables = {
        f"{name}.{index}": variable
        for name in network.builder.wiring
        for index, variable in enumerate(network.model.get_layer(name).weights)
        if not (is_new and name == recipe.class_layer)
    }
    kernel = f"{recipe.class_layer}.0"
    if kernel in variables:  # inputs that the layer did not have before start with no say
        added = max(variables[kernel].shape[0] - len(weights[kernel]), 0)
        weights[kernel] = np.pad(weights[kernel], ((0, added), (0, 0)))
    if {key: tuple(v.shape) for key, v in variables.items()} != {key: w.shape for key, w in weights.items()}:
        raise InputError(
            "The model to start from has another network than these settings give. "
            "Leave out the settings that change the network, or leave out --from."
        )
    for key, variable in variables.items():
        variable.assign(weights[key])
    if is_new:
        _fit_classes(network, recipe, examples)
    return network


def _fit_classes(network: Network, recipe: Recipe, examples: Examples) -> None:
    """By logistic regression. The gradients of a random layer would spoil the features under it."""
    from sklearn.linear_model import LogisticRegression

    layer = network.model.get_layer(recipe.class_layer)
    examples = examples[examples.targets["label"] >= 0]
    (features,) = predictor(keras.Model(network.model.inputs, layer.input))(examples)
    kernel, bias = np.zeros(layer.kernel.shape), np.full(layer.units, _ABSENT_LOGIT)
    present = np.unique(examples.targets["label"])
    if len(present) == 1:
        bias[present] = 0
    else:
        centre = np.average(features, 0, examples.weights)
        layout = network.builder.wiring[recipe.class_layer].inputs
        groups = np.array([group for group, width in layout for _ in range(width)], object)
        features, scales = features - centre, np.ones(len(kernel))
        for group, prior in recipe.class_priors.items():
            among = np.equal(groups, np.array(group, object))
            scales[among] = prior / _spread(features[:, among], examples.weights)
        fitted = LogisticRegression(max_iter=500)
        fitted.fit(features * scales, examples.targets["label"], examples.weights)
        sides = np.array([-0.5, 0.5]) if len(present) == 2 else 1  # two classes get one set of weights
        kernel[:, present] = (fitted.coef_ * scales).T * sides
        bias[present] = fitted.intercept_ * sides - centre @ kernel[:, present]
    layer.set_weights([kernel, bias])


def _spread(centred: np.ndarray, weights: np.ndarray) -> float:
    return float(np.sqrt(np.average((centred**2).sum(axis=1), 0, weights))) + 1e-6
