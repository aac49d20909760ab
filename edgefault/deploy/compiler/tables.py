"""Turns a graph into layers, folding every chain of element-wise operators on one tensor into one table."""

from dataclasses import dataclass

import numpy as np

from edgefault.deploy.compiler.layer import IDENTITY, Layer, Network, is_identity, then
from edgefault.graph import Graph, Operator, Tensor
from edgefault.graph.model import BINARY, RESHAPES, UNARY
from edgefault.reference.operators.activations import look_up
from edgefault.reference.operators.arithmetic import calculate


@dataclass
class _Chain:
    """A tensor that is a table applied to `root`."""

    root: Tensor
    table: np.ndarray
    operators: tuple[Operator, ...] = ()


def fold_tables(graph: Graph) -> Network:
    chains: dict[Tensor, _Chain] = {}
    looked_up: dict[tuple[Tensor, bytes], Tensor] = {}
    layers: list[Layer] = []

    def chain(tensor: Tensor) -> _Chain:
        return chains.get(tensor) or _Chain(tensor, IDENTITY)

    def stored(tensor: Tensor) -> Tensor:
        """Only now that something needs the values does a chain become a layer."""
        link = chain(tensor)
        if is_identity(link.table):
            return link.root
        key = (link.root, link.table.tobytes())
        if key not in looked_up:
            looked_up[key] = tensor
            layers.append(Layer(None, list(link.operators), [link.root], tensor, link.table))
        return looked_up[key]

    for operator in graph.operators:
        if extended := _extend(operator, [chain(tensor) for tensor in operator.inputs]):
            chains[operator.output] = extended
        else:
            inputs = [stored(tensor) for tensor in operator.inputs]
            layers.append(
                Layer(operator, [operator], inputs, operator.output, np.clip(IDENTITY, *operator.clamp))
            )
    outputs = [stored(tensor) for tensor in graph.outputs]
    return Network(layers, outputs)


def _extend(operator: Operator, inputs: list[_Chain]) -> _Chain | None:
    first = inputs[0]
    if operator.kind in RESHAPES:
        return first
    if operator.kind in UNARY:
        return _Chain(
            first.root, then(first.table, look_up(operator, IDENTITY)), (*first.operators, operator)
        )
    if operator.kind not in BINARY:
        return None
    scalars = [_scalar(link) for link in inputs]
    varying = [link for link, scalar in zip(inputs, scalars, strict=True) if scalar is None]
    if len({link.root for link in varying}) != 1 or varying[0].root.size != operator.output.size:
        return None
    a, b = (link.table if scalar is None else scalar for link, scalar in zip(inputs, scalars, strict=True))
    operators = sorted({earlier for link in varying for earlier in link.operators}, key=lambda o: o.index)
    return _Chain(varying[0].root, calculate(operator, a, b), (*operators, operator))


def _scalar(link: _Chain) -> np.ndarray | None:
    """The value of a constant that is the same everywhere."""
    data = link.root.data
    if data is None or data.min() != data.max():
        return None
    return then(data.ravel()[:1], link.table)
