import numpy as np
import pytest

from edgefault.deploy import interpreter
from edgefault.errors import ToolError
from tests.graph.writer import Writer

needs_wheel = pytest.mark.skipif(
    not interpreter.interpreter_available(), reason="TFLite Micro has no wheel here"
)


def root():
    net = Writer()
    return net.write(net.unary("RSQRT", net.input(1, 2, zero_point=0)))


@needs_wheel
def test_a_failure_in_the_interpreter_is_an_error_here():
    assert interpreter.run_interpreter(root(), [np.int8([[0, 1], [1, 0]])])[0].tolist() == [[127, 127]] * 2
    with pytest.raises(ToolError, match="TFLite Micro cannot run the model"):
        interpreter.run_interpreter(root(), [np.int8([[-5, 1]])])


def test_a_missing_wheel_is_explained(monkeypatch):
    monkeypatch.setattr(interpreter, "interpreter_available", lambda: False)
    with pytest.raises(ToolError, match="Linux on x86-64"):
        interpreter.run_interpreter(root(), [np.int8([[1, 1]])])
