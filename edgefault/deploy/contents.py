"""Every file of an exported project."""

import json
from pathlib import Path

import jinja2

from edgefault import __version__
from edgefault.deploy.design import Design
from edgefault.deploy.dropin import dropin_files
from edgefault.deploy.folder import fingerprint
from edgefault.deploy.headers import headers
from edgefault.device.registers import as_point_list
from edgefault.device.toolchain import M7_FLAGS
from edgefault.paths import FIRMWARE

BOARD_FILE = "board.toml"
_TRAINED_ON = {
    "simulated": "SIMULATED data only",
    "mixed": "simulated and recorded data",
    "recorded": "recorded data",
}
_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "project_templates"),
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
)


def describe(design: Design) -> list[str]:
    """What an upload says that it is flashing."""
    board, settings = design.board, design.settings
    lines = [f"Firmware  {design.app.name}, from edgefault {__version__}", f"Board     {board.name}"]
    for model in design.models:
        identity = model.identity
        lines += [
            f"Task      {model.task}, model {identity['hash']}",
            f"Trained   on {_TRAINED_ON[identity['data']]}",
        ]
    direction = f", RS-485 direction on {settings.rs485_pin}" if settings.rs485_pin else ""
    return [
        *lines,
        *design.app.summary(design),
        f"Serial    {settings}, on {board.tx} (TX) and {board.rx} (RX){direction}",
    ]


def project_files(design: Design, board_text: bytes) -> dict[str, bytes]:
    """By path within the project."""
    tasks = [model.task for model in design.models]
    source_folders = [f"apps/{design.app.name}", "core/runtime", "core/dsp", "port/stm32h750"]
    source_folders += [f"core/{task}" for task in tasks]
    summary = describe(design)
    recipe = {
        "summary": summary,
        "flags": M7_FLAGS,
        "source_folders": source_folders,
        "board_fingerprint": fingerprint(board_text),
    }
    texts = {f"generated/{name}": text for name, text in headers(design).items()}
    texts["generated/build.json"] = json.dumps(recipe, indent=2) + "\n"
    texts["points.csv"] = as_point_list(design.app.blocks)
    texts[".gitignore"] = ".pio/\n"
    for name in ("README.md", "platformio.ini"):
        texts[name] = _templates.get_template(f"{name}.j2").render(
            design=design, tasks=tasks, summary=summary
        )
    files = {BOARD_FILE: board_text}
    for model in design.models:
        texts |= {f"generated/{name}": text for name, text in model.pipeline_sources().items()}
        dropin = dropin_files(model.tflite, f"{model.task}_model")
        texts |= {f"tflite_micro/{model.task}/{name}": text for name, text in dropin.items()}
        files[f"models/{model.task}.efm"] = model.to_bytes()
        files[f"models/{model.task}.tflite"] = model.tflite
    copied = [
        path for folder in ("core", "port", *source_folders) for path in (FIRMWARE / folder).glob("*.*")
    ]
    copied += [path for path in (FIRMWARE / "platform").rglob("*") if path.suffix in (".py", ".json")]
    files |= {f"firmware_stm32/{path.relative_to(FIRMWARE).as_posix()}": path.read_bytes() for path in copied}
    return dict(sorted({**files, **{name: text.encode() for name, text in texts.items()}}.items()))
