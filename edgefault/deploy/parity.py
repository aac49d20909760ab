"""Proof that the firmware computes what the reference does, from ADC counts to decision."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edgefault.deploy.contract import Deployable
from edgefault.deploy.headers import model_registers
from edgefault.deploy.interpreter import interpreter_available, run_interpreter
from edgefault.deploy.layers import first_wrong_layer
from edgefault.device import registers
from edgefault.device.elf_pipeline import ElfPipeline
from edgefault.device.emulator import Emulator
from edgefault.device.native import NativePipeline
from edgefault.device.unit import Unit
from edgefault.errors import InputError, ToolError
from edgefault.graph import read_graph
from edgefault.progress import say
from edgefault.reference.network import run_network

if TYPE_CHECKING:
    from edgefault.deploy.project import Project

_INTERPRETED_AT_ONCE = 20_000

Run = Callable[[np.ndarray, int | None], bytes]
"""From a signal, and how many decisions are wanted, to at least those decisions' bytes."""


@dataclass
class Parity:
    device: str
    data: str
    compared: int = 0
    device_mismatches: int = 0
    interpreter_compared: int = 0
    """0 where TFLite Micro has no wheel."""
    interpreter_mismatches: int = 0
    first_mismatch: dict[str, Any] | None = None
    """Its `task`, `signal` and `decision` (from 0), the decision's `fields` that differ, and the `layer`."""

    @property
    def mismatches(self) -> int:
        return self.device_mismatches + self.interpreter_mismatches

    def __bool__(self) -> bool:
        return self.compared > 0 and not self.mismatches


@dataclass(frozen=True)
class _ExportedC:
    """A model's pipeline as it stands in the project, edits and all."""

    task: str
    folder: Path

    def pipeline_sources(self) -> dict[str, str]:
        core = self.folder / "firmware_stm32" / "core"
        folders = (core, core / "dsp", core / self.task, self.folder / "generated")
        return {path.name: path.read_text(encoding="utf-8") for f in folders for path in f.glob("*.[chS]")}


def check_parity(
    project: "Project",
    device: str,
    data: list[Any],
    decisions: int | None,
    seed: int,
    reading: dict[str, Any],
) -> Parity:
    if decisions is not None and decisions < 1:
        raise InputError(f"cannot compare {decisions} decisions. Ask for 1 or more.")
    result = Parity(device, "recorded" if data else "simulated")
    app, on_wire = project.design.app, device not in ("native", "unicorn")
    with ExitStack() as stack:
        unit = _connect(stack, project, device) if on_wire else None
        for index, model in enumerate(project.design.models):
            wanted = decisions or (None if data else app.wire_decisions if on_wire else app.parity_decisions)
            signals = model.read_signals(data, **reading) if data else model.parity_signals(wanted or 0, seed)
            say(f"Comparing the {model.task} pipeline on {device} with the reference")
            run = _runner(project, index, device, unit)
            suspects = _compare(model, run, signals, wanted, result)
            if suspects and result.first_mismatch:
                result.first_mismatch["layer"] = _name_layer(project, model, suspects)
    if not result.compared:
        raise InputError(
            "no recording is long enough for one decision, so nothing was compared. Give longer ones."
        )
    return result


def _connect(stack: ExitStack, project: "Project", device: str) -> Unit:
    design = project.design
    if device == "renode":
        chip = stack.enter_context(project.emulate())
        return stack.enter_context(chip.running())
    if not (device.startswith("socket://") or device.upper().startswith("COM") or Path(device).exists()):
        raise InputError(
            f"{device}: no such device. Give native, unicorn, renode, or a serial port that exists."
        )
    unit = stack.enter_context(Unit(device, design.settings))
    ours = [registers.MODELS.decode(model_registers(model))[0]["hash"] for model in design.models]
    theirs = [model["hash"] for model in unit.identity["models"]]
    if theirs != ours:
        raise InputError(
            f"{device}: it runs model {', '.join(theirs)}, and the project holds {', '.join(ours)}. "
            "Upload the project first."
        )
    return unit


def _runner(project: "Project", index: int, device: str, unit: Unit | None) -> Run:
    model = project.design.models[index]
    if unit:
        return lambda signal, most: unit.run_pipeline(index, signal, most)
    if device == "native":
        native = NativePipeline(_ExportedC(model.task, project.folder))
        return lambda signal, _: native.run(signal)
    emulated = ElfPipeline(project.built().elf.read_bytes(), model.task)

    def run(signal: np.ndarray, _: int | None) -> bytes:
        try:
            return emulated.run(signal)
        except ToolError:  # A crash is a failed check, and its layer can still be named.
            return b""

    return run


def _compare(
    model: Deployable, run: Run, signals: Iterator[np.ndarray], wanted: int | None, result: Parity
) -> list[np.ndarray] | None:
    """Add to `result`. Returns the network's inputs at the first mismatch, if it is this model's."""
    suspects, waiting, compared = None, [], 0
    for number, signal in enumerate(signals):
        most = wanted - compared if wanted else None
        with ThreadPoolExecutor(1) as beside:  # The device works without the interpreter's lock.
            running = beside.submit(run, signal, most)
            expected = model.reference_decisions(signal)[:most]
            count = len(expected)
            inputs = [array[:count] for array in model.network_inputs(signal)] if count else []
            produced = running.result()[: expected.nbytes if count == most else None]
        if not count:
            continue
        wrong, fields = _differences(expected, produced)
        result.device_mismatches += len(wrong)
        if len(wrong) and not result.first_mismatch:
            result.first_mismatch = {
                "task": model.task,
                "signal": number,
                "decision": int(wrong[0]),
                "fields": fields,
            }
            suspects = [array[wrong[:8]] for array in inputs]
        compared += count
        waiting.append(inputs)
        if sum(len(arrays[0]) for arrays in waiting) >= _INTERPRETED_AT_ONCE:
            _check_interpreter(model, waiting, result)
        if compared == wanted:
            break
    _check_interpreter(model, waiting, result)
    result.compared += compared
    return suspects


def _differences(expected: np.ndarray, produced: bytes) -> tuple[np.ndarray, list[str]]:
    """The decisions that differ, and the fields in which the first does."""
    if len(produced) != expected.nbytes:
        return np.arange(len(expected)), ["all: the firmware crashed, or made another number of decisions"]
    got = np.frombuffer(produced, expected.dtype)
    wrong = np.flatnonzero(got != expected)
    names = expected.dtype.names or ()
    return wrong, [name for name in names if np.any(got[name][wrong[:1]] != expected[name][wrong[:1]])]


def _check_interpreter(model: Deployable, waiting: list[list[np.ndarray]], result: Parity) -> None:
    if waiting and interpreter_available():
        inputs = [np.concatenate(arrays) for arrays in zip(*waiting, strict=True)]
        pairs = zip(
            run_interpreter(model.tflite, inputs), run_network(read_graph(model.tflite), inputs), strict=True
        )
        differs = [(ours != theirs).reshape(len(ours), -1).any(axis=1) for ours, theirs in pairs]
        result.interpreter_compared += len(inputs[0])
        result.interpreter_mismatches += int(np.any(differs, axis=0).sum())
    waiting.clear()


def _name_layer(project: "Project", model: Deployable, inputs: list[np.ndarray]) -> str | None:
    """Only an emulator can stop between layers, so this runs the project's ELF, whatever the device."""
    emulator = Emulator(project.built().elf.read_bytes())
    return first_wrong_layer(read_graph(model.tflite), emulator, f"{model.task}_net", inputs)
