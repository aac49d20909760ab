"""Compiles an int8 graph to C: fuse operators into layers, choose kernels, plan the arena, write the glue."""

import re
from dataclasses import dataclass

from edgefault.deploy.compiler.emit import emit_files
from edgefault.deploy.compiler.fusion import fuse
from edgefault.deploy.compiler.lowering import lower
from edgefault.deploy.compiler.memory import ArenaPlan, plan_arena
from edgefault.deploy.compiler.program import Program
from edgefault.errors import InputError
from edgefault.graph import Graph

__all__ = ["CompiledNetwork", "check_name", "compile_graph"]

# Files and symbols of the kernels start with the first; the rest are headers that `<name>.h` would hide.
_TAKEN_NAMES = re.compile(r"efnn.*|std(int|def|lib|io|bool)|string|math|limits|features", re.IGNORECASE)


@dataclass(frozen=True)
class CompiledNetwork:
    files: dict[str, str]  #: A flat, self-contained folder. Kernels are the same text in every network.
    program: Program
    plan: ArenaPlan

    @property
    def arena_bytes(self) -> int:
        return self.plan.size


def compile_graph(graph: Graph, name: str) -> CompiledNetwork:
    """`name` starts every symbol of the network, and names its `.c` and `.h`."""
    check_name(name)
    program = lower(graph, fuse(graph))
    plan = plan_arena(program)
    return CompiledNetwork(emit_files(graph, program, plan, name), program, plan)


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        raise InputError(
            f"the name {name!r} will not do in C: use a letter, then letters, digits or _ (64 at most)"
        )
    if _TAKEN_NAMES.fullmatch(name):
        raise InputError(f"the name {name!r} belongs to the kernels or the C library; choose another")
