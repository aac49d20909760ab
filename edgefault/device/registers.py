"""The breaker's Modbus map, and the blocks that every app shares.

The firmware's C, a project's point list and the tables in docs/modbus.md are generated from it.
"""

import csv
import dataclasses
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

SIGNATURE = 0xEF01  # the low byte is the map's version
MOST_READ, MOST_WRITTEN = 125, 123  # registers in one request, as Modbus limits them
HASH_DIGITS = 32

#: Named values, with what each means. A value's code is its place.
CHOICES: dict[str, dict[str, str]] = {
    "state": {
        "starting": "Protecting; the first self-test is not over",
        "armed": "Protecting",
        "tripped": "Latched by an arc or by the test button",
        "fault": "Latched by a failed check",
    },
    "boot": {"power_on": "Power-on or brown-out", "reset": "Reset pin or software", "watchdog": "Watchdog"},
    "cause": {
        "none": "Nothing",
        "series_arc": "The vote over flagged windows filled",
        "parallel_arc": "Too many high-current arcing half cycles in half a second",
        "test_button": "The button was held",
        # The firmware counts everything from here on as a fault.
        "code_crc": "The code or the weights are not what was built",
        "known_answer": "The pipeline gave the wrong answer to a known signal",
        "sensor": "The test signal did not come back through the sensor at its size",
        "adc_stuck": "The ADC repeats one code",
        "adc_railed": "The ADC stays at one end of its range",
        "adc_stopped": "No samples arrive",
        "samples_lost": "The ADC or the DMA overran",
        "wrong_mains": "The mains frequency is not the model's",
        "deadline": "Samples waited for over a half cycle",
        "main_loop": "The main loop, which runs the self-tests, stopped",
        "watchdog": "The watchdog reset the chip",
        "stack": "The stack overflowed, or nearly did",
        "cpu_fault": "The processor faulted",
        "clock": "The crystal failed",
        "memory": "The latch itself was corrupted",
    },
}


@dataclass(frozen=True)
class Field:
    """`kind` is u16, i16, u32 (high word first), text, bytes, words, or the name of its `choices`."""

    name: str
    kind: str
    meaning: str
    length: int = 1  # in registers, for text, bytes and words
    choices: Mapping[str, str] = dataclasses.field(default_factory=dict, compare=False)

    @property
    def registers(self) -> int:
        return 2 if self.kind == "u32" else self.length

    def decode(self, data: bytes) -> Any:
        if self.kind in ("bytes", "words"):
            return data
        if self.kind == "text":
            return data.rstrip(b"\0").decode(errors="replace")
        number = int.from_bytes(data, "big", signed=self.kind == "i16")
        return dict(enumerate(self.choices)).get(number, number)

    def encode(self, value: Any) -> bytes:
        size = 2 * self.registers
        if self.kind == "text":
            return str(value).encode()[:size].decode(errors="ignore").encode().ljust(size, b"\0")
        return int(value).to_bytes(size, "big", signed=self.kind == "i16")


@dataclass(frozen=True)
class Block:
    """`copies` of the fields follow one another from `address`."""

    name: str
    address: int
    meaning: str
    fields: tuple[Field, ...]
    copies: int = 1

    @property
    def registers(self) -> int:
        """In one copy."""
        return sum(field.registers for field in self.fields)

    @property
    def offsets(self) -> dict[Field, int]:
        starts = np.cumsum([0, *(field.registers for field in self.fields)])
        return dict(zip(self.fields, starts.tolist(), strict=False))

    def pick(self, *names: str) -> list[Field]:
        by_name = {field.name: field for field in self.fields}
        return [by_name[name] for name in names]

    def decode(self, words: Sequence[int]) -> list[dict[str, Any]]:
        """A dictionary for each copy in `words`."""
        rows = np.asarray(words, ">u2").reshape(-1, self.registers)
        return [
            {f.name: f.decode(row[at : at + f.registers].tobytes()) for f, at in self.offsets.items()}
            for row in rows
        ]

    def encode(self, values: Mapping[str, Any]) -> list[int]:
        data = b"".join(field.encode(values[field.name]) for field in self.fields)
        return np.frombuffer(data, ">u2").tolist()


def _choice(name: str, kind: str, meaning: str) -> Field:
    return Field(name, kind, meaning, choices=CHOICES[kind])


_CURRENT = Field("current_ma", "u32", "RMS current over the last cycle")
_SCORE = Field("score", "i16", "The network's arc logit less its normal one; above 0 flags the window")
_VOTE = Field("vote", "u16", "Evidence of a series arc; it trips at `vote_full`")
_PARALLEL = Field("parallel", "u16", "High-current arcing half cycles in the last half second")
_DECISIONS = Field("decisions", "u32", "Decisions since the start, or since the latch was released")
_UPTIME = Field("uptime_s", "u32", "Seconds since the last reset")

IDENTITY = Block(
    "identity",
    0,
    "What the firmware is.",
    (
        Field("signature", "u16", f"0x{SIGNATURE:04X}"),
        Field("app", "text", "`breaker` or `ftu`", 4),
        Field("version", "text", "Of edgefault", 6),
        Field("board", "text", "The board's name", 16),
        Field("cpu_hz", "u32", "The processor's clock"),
        Field("rate_hz", "u32", "Frames sampled a second"),
        Field("channels", "u16", "Samples in a frame"),
        Field("models", "u16", "How many models it runs"),
    ),
)
MODELS = Block(
    "models",
    100,
    "What each model is for.",
    (
        Field("task", "text", "`arc`, `locate` or `cause`", 4),
        Field("hash", "text", f"Up to {HASH_DIGITS} digits of the model's hash", HASH_DIGITS // 2),
        Field("data", "text", "What it was trained on: `simulated`, `recorded` or `mixed`", 5),
        Field("rate_hz", "u32", "Its sample rate"),
        Field("mains_hz", "u16", "Its mains frequency"),
        Field("mains_v", "text", "Its mains voltages; 0 for any", 6),
        Field("adc_bits", "u16", "Bits in a sample"),
        Field("full_scale_ma", "u32", "The current that reads as 32768 counts"),
    ),
    copies=2,
)
STATUS = Block(
    "status",
    200,
    "Live values.",
    (
        _choice("state", "state", "What the breaker is doing"),
        _choice("cause", "cause", "Why it is latched"),
        _CURRENT,
        Field("mains_millihz", "u32", "The tracked mains frequency"),
        _SCORE,
        _VOTE,
        Field("vote_full", "u16", "The vote that trips"),
        _PARALLEL,
        _DECISIONS,
        Field("cycles", "u32", "CPU cycles of the last decision, with the handling of its samples"),
        Field("worst_cycles", "u32", "The most of those since the last reset"),
        _UPTIME,
        _choice("boot", "boot", "Why it last started"),
        _choice("self_test", "cause", "The fault that the last self-test found"),
        Field("self_tests_passed", "u32", "Since the last reset"),
        Field("spare_stack_bytes", "u16", "Stack that has never been used"),
        Field("events", "u32", "Events ever logged"),
        Field("requests", "u32", "Modbus requests for this unit"),
        Field("bad_frames", "u32", "Frames that were cut short, damaged or too long"),
    ),
)
EVENTS = Block(
    "events",
    300,
    "The latest trips, newest first.",
    (
        Field("number", "u16", "From 1; 0 where there is no event"),
        _choice("cause", "cause", "Why it tripped"),
        _UPTIME,
        Field("uptime_ms", "u16", "Milliseconds past that second"),
        _DECISIONS,
        Field("frames", "u32", "Frames taken in since the last reset, modulo 2^32"),
        _CURRENT,
        _SCORE,
        _VOTE,
        _PARALLEL,
    ),
    copies=16,
)
RECORD = Block(
    "record",
    600,
    "Which record `scores` and `waveform` show.",
    (
        Field("event", "u16", "Write an event's number, or 0 to follow the newest"),
        Field("frames", "u16", "Frames in `waveform`; 0 if the record is no longer held"),
        Field("frames_before", "u16", "Those before the trip"),
        Field("rows", "u16", "Decisions in `scores`"),
        Field("rows_before", "u16", "Those up to and including the one that tripped"),
    ),
)
SCORES = Block(
    "scores",
    700,
    "The decisions around the trip, oldest first.",
    (_SCORE, _VOTE, _PARALLEL, Field("rms_counts", "u16", "RMS over the last cycle, in counts")),
    copies=28,
)
PARITY = Block(
    "parity",
    1000,
    "A pipeline of the host's own.",
    (
        Field("model", "u16", "Write a model's index, from 0, to start its pipeline from reset"),
        Field("fed", "u32", "Frames fed since then"),
        Field("needed", "u32", "Frames still to feed before the next decision"),
        Field("decisions", "u32", "Decisions since then"),
        Field("cycles", "u32", "CPU cycles of the last one, with the interruptions"),
        Field("decision_bytes", "u16", "Size of a decision"),
        Field("decision", "bytes", "The last decision, as it lies in the chip's memory", 64),
    ),
)
FEED = Block(
    "feed",
    1200,
    "Samples for that pipeline. Write only, in one request from the first register.",
    (
        Field("fed", "u16", "The low 16 bits of `parity.fed`, so that a repeated request feeds nothing"),
        Field("samples", "words", "Whole frames of signed samples, no more than `needed`", MOST_WRITTEN - 1),
    ),
)
WAVEFORM = Block(
    "waveform",
    32768,
    "The samples around the trip, oldest first.",
    (Field("sample", "i16", "Counts, signed about mid-scale"),),
    copies=32768,
)
BLOCKS = (IDENTITY, MODELS, STATUS, EVENTS, RECORD, SCORES, PARITY, FEED, WAVEFORM)


def named(blocks: Sequence[Block], name: str) -> Block:
    return next(block for block in blocks if block.name == name)


def choices_in(blocks: Sequence[Block]) -> dict[str, Mapping[str, str]]:
    return {field.kind: field.choices for block in blocks for field in block.fields if field.choices}


def as_point_list(blocks: Sequence[Block]) -> str:
    """CSV with a row for each point, for a SCADA master. A run of samples or of text is one row."""
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    rows.writerow(["address", "name", "type", "registers", "meaning", "codes"])
    for block in blocks:
        copies, run = (block.copies, 1) if block.registers > 1 else (1, block.copies)
        for copy in range(copies):
            for field, offset in block.offsets.items():
                name = f"{block.name}[{copy}]" if copies > 1 else block.name
                codes = "; ".join(f"{code} {choice}" for code, choice in enumerate(field.choices))
                kind = "u16" if field.choices else field.kind
                address = block.address + copy * block.registers + offset
                rows.writerow(
                    [address, f"{name}.{field.name}", kind, run * field.registers, field.meaning, codes]
                )
    return text.getvalue()


def as_markdown(blocks: Sequence[Block]) -> str:
    lines = []
    for block in blocks:
        again = (
            f" There are {block.copies}, one every {block.registers} registers." if block.copies > 1 else ""
        )
        lines += [f"### {block.name}", "", block.meaning + (again if block.registers > 1 else ""), ""]
        lines += ["| Address | Name | Type | Meaning |", "|---|---|---|---|"]
        for field, offset in block.offsets.items():
            kind = f"{field.kind} ({field.length})" if field.length > 1 else field.kind
            lines.append(f"| {block.address + offset} | `{field.name}` | {kind} | {field.meaning} |")
        lines.append("")
    for kind, choices in choices_in(blocks).items():
        lines += [f"### Codes of type {kind}", "", "| Code | Name | Meaning |", "|---|---|---|"]
        lines += [
            f"| {code} | `{name}` | {meaning} |" for code, (name, meaning) in enumerate(choices.items())
        ]
        lines.append("")
    return "\n".join(lines)
