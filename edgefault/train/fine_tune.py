"""The network that fine-tuning starts from."""

import numpy as np
import tf_keras as keras

from edgefault.data.examples import Examples
from edgefault.errors import InputError
from edgefault.networks.layers.builder import Network
from edgefault.train.loop import predictor
from edgefault.train.recipe import Recipe

# The spread of a new logit that is expected before any example is seen, from the hints and from all features.
_HINTED_LOGIT, _FREE_LOGIT = 1.5, 0.75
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
        views = [(np.eye(len(kernel)), _FREE_LOGIT)]
        if recipe.hints:
            hinted = network.model.get_layer(recipe.hints[0]).get_weights()[0][:, : recipe.hints[1]]
            views.append((hinted - hinted.mean(axis=1, keepdims=True), _HINTED_LOGIT))
        features = features - centre
        view = np.hstack([v * size / _spread(features @ v, examples.weights) for v, size in views])
        fitted = LogisticRegression(max_iter=500)
        fitted.fit(features @ view, examples.targets["label"], examples.weights)
        sides = np.array([-0.5, 0.5]) if len(present) == 2 else 1  # two classes get one set of weights
        kernel[:, present] = view @ fitted.coef_.T * sides
        bias[present] = fitted.intercept_ * sides - centre @ kernel[:, present]
    layer.set_weights([kernel, bias])


def _spread(centred: np.ndarray, weights: np.ndarray) -> float:
    return float(np.sqrt(np.average((centred**2).sum(axis=1), 0, weights))) + 1e-6
