"""Runs compiled networks as a caller would, on the host and on the emulated Cortex-M7."""

import ctypes

import numpy as np

GUARD_BYTES = 256


def merged(compiled):
    """The files of several networks, as one folder."""
    files = {}
    for network in compiled:
        for name, text in network.files.items():
            assert files.setdefault(name, text) == text
    return files


def roots(names):
    return [f"{name}_{function}" for name in names for function in ("invoke", "input", "output")]


class Host:
    """The emulator's interface, over a library."""

    def __init__(self, library):
        self.library, self.memory = library, []

    def allocate(self, size):
        self.memory.append(np.zeros(size // 8 + 1, np.int64))
        return self.memory[-1].ctypes.data

    def call(self, name, *arguments):
        return ctypes.CFUNCTYPE(ctypes.c_size_t, *[ctypes.c_size_t] * len(arguments))((name, self.library))(
            *arguments
        )

    def read(self, address, size):
        return ctypes.string_at(address, size)

    def write(self, address, data):
        ctypes.memmove(address, data, len(data))


def run(machine, name, graph, arena_bytes, inputs):
    """Each example starts from other rubbish in the arena, and must write nothing outside it."""
    start, rng = machine.allocate(arena_bytes + 2 * GUARD_BYTES), np.random.default_rng(0)
    arena, outputs = start + GUARD_BYTES, [[] for _ in graph.outputs]
    for example in zip(*inputs, strict=True):
        rubbish = rng.bytes(arena_bytes + 2 * GUARD_BYTES)
        machine.write(start, rubbish)
        for index, values in enumerate(example):
            machine.write(machine.call(f"{name}_input", arena, index), values.tobytes())
        machine.call(f"{name}_invoke", arena)
        for index, tensor in enumerate(graph.outputs):
            stored = machine.read(machine.call(f"{name}_output", arena, index), tensor.size)
            outputs[index].append(np.frombuffer(stored, np.int8).reshape(tensor.example_shape))
        assert machine.read(start, GUARD_BYTES) == rubbish[:GUARD_BYTES]
        assert machine.read(arena + arena_bytes, GUARD_BYTES) == rubbish[-GUARD_BYTES:]
    return [np.array(rows) for rows in outputs]


def same(got, wanted):
    return all(np.array_equal(a, b) for a, b in zip(got, wanted, strict=True))
