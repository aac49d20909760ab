"""The compiled network's three C functions, over TFLite Micro, for teams that already run the interpreter."""

import zlib

import numpy as np

from edgefault.deploy.compiler import check_name
from edgefault.deploy.compiler.emit import BANNER, array_text, header
from edgefault.deploy.compiler.program import round_up
from edgefault.deploy.interpreter import ARENA_ALIGNMENT, interpreter_available, smallest_arena_bytes
from edgefault.graph import Graph, read_graph
from edgefault.graph.model import WEIGHTED

_ODD_METHODS = {"BATCH_MATMUL": "AddBatchMatMul", "PADV2": "AddPadV2"}

_NOTES = """
/* This version runs on TFLite Micro. The first call on an arena builds the interpreter inside it, so leave
 * the arena alone between calls, or zero it to start again. If the interpreter fails, these functions abort.
 *
 * The interpreter's share of the arena: {origin} */
#define {upper}_TENSOR_ARENA_BYTES {tensor_bytes}
"""
_PROVED = """TFLite Micro allocated this model in {bytes} bytes on a 64-bit
 * host, where its records are larger than on a chip. The rest is for CMSIS-NN's buffers."""
_ESTIMATED = """estimated, since TFLite Micro does not run on the computer that
 * wrote this. MicroInterpreter::arena_used_bytes() gives the real need."""

_SOURCE = """{banner}
#include "{name}.h"

#include <new>

#include "tensorflow/lite/kernels/op_macros.h"
#include "tensorflow/lite/micro/micro_interpreter.h"
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"
#include "tensorflow/lite/schema/schema_generated.h"

extern "C" const uint8_t {name}_tflite[];

namespace {{

using Resolver = tflite::MicroMutableOpResolver<{count}>;

void Require(bool condition) {{
    if (!condition)
        TFLITE_ABORT;
}}

const Resolver &AddOperators(Resolver &resolver) {{
{operators}    return resolver;
}}

struct Instance {{
    explicit Instance(uint8_t *tensors)
        : interpreter(tflite::GetModel({name}_tflite), AddOperators(resolver), tensors,
                      {upper}_TENSOR_ARENA_BYTES) {{}}
    Resolver resolver;
    tflite::MicroInterpreter interpreter;
}};

/* An arena holds a mark, the instance, and then the interpreter's share. */
constexpr size_t kInstanceAt = 16, kTensorsAt = {upper}_ARENA_BYTES - {upper}_TENSOR_ARENA_BYTES;
static_assert(kInstanceAt + sizeof(Instance) + 15 <= kTensorsAt, "raise {upper}_ARENA_BYTES");

tflite::MicroInterpreter &Interpreter(int8_t *arena) {{
    const uint64_t ready = {mark:#010x}ull << 32 ^ reinterpret_cast<uintptr_t>(arena);
    uint64_t &mark = *reinterpret_cast<uint64_t *>(arena);
    if (mark != ready) {{
        const uintptr_t tensors = (reinterpret_cast<uintptr_t>(arena) + kTensorsAt) & ~uintptr_t{{15}};
        Instance *instance = new (arena + kInstanceAt) Instance(reinterpret_cast<uint8_t *>(tensors));
        Require(instance->interpreter.AllocateTensors() == kTfLiteOk);
        mark = ready;
    }}
    return reinterpret_cast<Instance *>(arena + kInstanceAt)->interpreter;
}}

}} // namespace

int8_t *{name}_input(int8_t *arena, int index) {{
    return index >= 0 && index < {inputs} ? Interpreter(arena).input(index)->data.int8 : nullptr;
}}

int8_t *{name}_output(int8_t *arena, int index) {{
    return index >= 0 && index < {outputs} ? Interpreter(arena).output(index)->data.int8 : nullptr;
}}

void {name}_invoke(int8_t *arena) {{
    Require(Interpreter(arena).Invoke() == kTfLiteOk);
}}
"""

_ARRAY = """{banner}
#include <stdint.h>

extern "C" {{
extern const uint8_t {name}_tflite[{size}];
alignas(16) const uint8_t {name}_tflite[{size}] = {{{values}}};
}}
"""


def dropin_files(tflite: bytes, name: str) -> dict[str, str]:
    """`<name>.h`, `<name>.cc` and `<name>_tflite.cc`, to take the place of the compiled network."""
    check_name(name)
    graph, proved = read_graph(tflite), interpreter_available()
    needed = smallest_arena_bytes(tflite) if proved else _estimated_arena_bytes(graph)
    tensor_bytes = round_up(needed + _cmsis_nn_bytes(graph), ARENA_ALIGNMENT)
    instance_bytes = 768 + 80 * len(graph.kinds)
    names = {"banner": BANNER, "name": name, "upper": name.upper()}
    origin = _PROVED.format(bytes=needed) if proved else _ESTIMATED
    notes = _NOTES.format(origin=origin, tensor_bytes=tensor_bytes, **names)
    source = _SOURCE.format(
        count=max(len(graph.kinds), 1),
        operators="".join(f"    Require(resolver.{_method(kind)}() == kTfLiteOk);\n" for kind in graph.kinds),
        mark=zlib.crc32(tflite) | 1,
        inputs=len(graph.inputs),
        outputs=len(graph.outputs),
        **names,
    )
    values = array_text(np.frombuffer(tflite, np.uint8))
    return {
        f"{name}.h": header(graph, name, instance_bytes + tensor_bytes, notes),
        f"{name}.cc": source,
        f"{name}_tflite.cc": _ARRAY.format(size=len(tflite), values=values, **names),
    }


def _method(kind: str) -> str:
    return _ODD_METHODS.get(kind) or "Add" + kind.title().replace("_", "")


def _cmsis_nn_bytes(graph: Graph) -> int:
    """What CMSIS-NN asks for beyond the reference kernels: sums of weights, and two int16 windows."""
    kept, passing = 0, [0]
    for operator in graph.operators:
        if operator.kind in WEIGHTED:
            channels = operator.output.shape[-1]
            kept += 4 * channels + 32
            shared = 1 if operator.kind == "DEPTHWISE_CONV_2D" else channels
            passing.append(4 * round_up(operator.weights.size // shared, 4))
        elif operator.kind == "AVERAGE_POOL_2D":
            passing.append(4 * operator.output.shape[-1])
    return kept + max(passing)


def _estimated_arena_bytes(graph: Graph) -> int:
    """Twice what tensors need at once, for a poor plan and scratch, and a record for everything."""
    last = {tensor: at for at, operator in enumerate(graph.operators) for tensor in operator.inputs}
    last |= dict.fromkeys(graph.outputs, len(graph.operators))
    alive, peak, records = list(graph.inputs), sum(tensor.size for tensor in graph.inputs), 2048
    for at, operator in enumerate(graph.operators):
        alive = [tensor for tensor in alive if last.get(tensor, -1) >= at] + [operator.output]
        peak = max(peak, sum(tensor.size + ARENA_ALIGNMENT for tensor in alive))
        records += 384 + 8 * (operator.output.shape[-1] if operator.kind in WEIGHTED else 0)
        records += sum(tensor.size for tensor in operator.inputs) * (operator.kind == "BATCH_MATMUL")
    return 2 * peak + records
