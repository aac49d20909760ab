"""A full-int8 .tflite read into plain objects, with its quantisation arithmetic."""

from edgefault.graph.model import Graph, Operator, Tensor, Window
from edgefault.graph.reader import read_graph

__all__ = ["Graph", "Operator", "Tensor", "Window", "read_graph"]
