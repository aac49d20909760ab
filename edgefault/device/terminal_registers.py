"""The terminal unit's Modbus map. Its C, its point list and its page in docs/ are generated from this."""

from edgefault.device import registers
from edgefault.device.registers import Block, Field
from edgefault.reference.locate.decision import CERTAIN, TYPES

_SAME_AS_THE_BREAKERS = ("code_crc", "known_answer", "adc_stuck", "adc_railed", "adc_stopped", "samples_lost")
_CHECKS = {
    "none": "None has failed",
    **{
        name: registers.CHOICES["cause"][name]
        for name in (*_SAME_AS_THE_BREAKERS, "watchdog", "stack", "cpu_fault", "clock")
    },
    "wrong_mains": "The mains frequency is over 2.5% from the deployed one",
}
_STATES = {
    "starting": "Watching; the first self-test is not over",
    "watching": "Watching",
    "fault": "A check is failing. It still records, and names no section or cause.",
}
_KINDS = {
    "fault": "The trigger fired, and stage one found a fault",
    "disturbance": "It found no fault, but a master asked for the record, or a check was failing",
    "kept": "A master asked for this moment, at which the trigger had not fired. No model ran.",
    "check": "A check failed. There is no record.",
}
# The first six are the locate pipeline's own codes.
_VERDICTS = {
    "not_a_fault": "Stage one found no fault, or did not run",
    "located": "`section` is the answer",
    "uncertain": "No section is likely enough",
    "misfit": "The record does not suit the model's feeder",
    "meter_missing": "The record is all zeros",
    "no_healthy_cycle": "The line was dead or faulted before the trigger",
    "other_meter": "The model was not trained for this unit's meter, voltage and mains",
    "unit_fault": "A check was failing",
}
_KEEP_RESULTS = {
    "none": "Nothing has been asked",
    "waiting": "The record is not complete yet",
    "kept": "`event` has the record",
    "not_held": "The moment is too old, or over 10 s ahead, or the clock is not set",
}
_TIME = (
    Field("time_s", "u32", "Local time, in seconds since 1970; 0 if the clock was not set"),
    Field("time_us", "u32", "Microseconds past that second"),
)
_CLOCK_AGE = Field("clock_age_s", "u32", "Seconds since the clock was set")


def _currents(when: str) -> list[Field]:
    return [Field(f"i{phase}_ma", "u32", f"Primary RMS current of phase {phase}{when}") for phase in "abc"]


STATUS = Block(
    "status",
    200,
    "Live values. The RMS values cover four cycles, and are renewed every ten.",
    (
        Field("state", "state", "What the unit is doing", choices=_STATES),
        Field("check", "check", "The first check that is failing", choices=_CHECKS),
        *(Field(f"v{phase}_v", "u32", f"Primary RMS voltage of phase {phase} to earth") for phase in "abc"),
        *_currents(""),
        Field("mains_millihz", "u32", "The tracked mains frequency; 0 on a dead line or the wrong mains"),
        Field("frames", "u32", "Frames taken in since the last reset, modulo 2^32"),
        Field("triggers", "u32", "Disturbances analysed since the last reset"),
        Field("faults", "u32", "Those that were faults"),
        Field("worst_cycles", "u32", "The most CPU cycles that one took, with the sampling meanwhile"),
        Field("overwritten", "u32", "Events that have given way to newer ones"),
        *registers.STATUS.pick(
            "uptime_s", "boot", "self_tests_passed", "spare_stack_bytes", "events", "requests", "bad_frames"
        ),
    ),
)
SITE = Block(
    "site",
    300,
    "Where the unit was deployed for.",
    (
        Field("meter", "text", "The bus at which it stands; empty if that was not given", 16),
        Field("feeder", "text", "The locate model's feeder", 16),
        Field("ties", "text", "Whether that feeder's ties are `open` or `closed`", 3),
        Field("earthing", "text", "That feeder's earthing", 8),
        Field("names_sections", "u16", "1 if the model was trained for this meter, voltage and mains"),
        Field("mains_hz", "u16", "The nominal mains frequency"),
        Field("line_v", "u32", "The nominal voltage between phases"),
        Field("full_scale_mv", "u32", "The primary voltage that a record holds as 32768 counts"),
        Field("history_ms", "u16", "How far back the unit has every sample"),
        Field("names_bytes", "u16", "Length of `names`"),
    ),
)
CLOCK = Block(
    "clock",
    400,
    "The time now. Write the first four registers in one request to set it.",
    (*_TIME, _CLOCK_AGE),
)
KEEP = Block(
    "keep",
    420,
    "Write a time to the first four registers, in one request, and the unit logs its record of that moment.",
    (
        *_TIME,
        Field("result", "keep_result", "What came of it", choices=_KEEP_RESULTS),
        Field("event", "u16", "The number of the event that has the record"),
    ),
)
INDICATOR = Block(
    "indicator", 440, "The fault indicator.", (Field("lit", "u16", "1 after a fault. Write 0 to clear it."),)
)
DISTURBANCES = Block(
    "disturbances",
    500,
    "The latest triggers that were not faults, newest first. `keep` can still have their records.",
    _TIME,
    copies=8,
)
RECORD = Block(
    "record",
    registers.RECORD.address,
    "Which record `waveform` shows.",
    (
        *registers.RECORD.pick("event", "frames"),
        Field("frames_before", "u16", "Those before the event's time"),
    ),
)
EVENTS = Block(
    "events",
    2000,
    "The latest events, newest first.",
    (
        *registers.EVENTS.pick("number"),
        Field("kind", "kind", "What happened", choices=_KINDS),
        Field("check", "check", "The check that was failing", choices=_CHECKS),
        *_TIME,
        _CLOCK_AGE,
        Field("frames", "u32", "Frames from the last reset to the event, modulo 2^32"),
        Field("type", "type", "From stage one", choices={n: n.replace("_", " ").capitalize() for n in TYPES}),
        Field("phases", "u16", "The faulted phases; bit 0 is a"),
        Field("confidence", "u16", f"Of the type, out of {CERTAIN:,}, as are the others"),
        Field("verdict", "verdict", "Why there is a section, or none", choices=_VERDICTS),
        Field("section", "u16", "Its place in `names`, from 1; 0 if none is named"),
        Field("section_confidence", "u16", "0 if none is named"),
        Field("cause", "u16", "Its place in `names`, from 1; 0 if none is named"),
        Field("cause_confidence", "u16", "0 if none is named"),
        *_currents(", in the cycle after the event's time"),
        Field("locate_decision", "bytes", "The model's own output, for checking. It is no answer.", 12),
        Field("cause_decision", "bytes", "Likewise; zeros unless the event is a fault", 16),
    ),
    copies=32,
)
NAMES = Block(
    "names",
    8192,
    "What the events' section and cause numbers stand for: JSON, with the lists `sections` and `causes`.",
    (Field("text", "text", "Two bytes of it"),),
    copies=16384,
)
WAVEFORM = Block(
    "waveform",
    registers.WAVEFORM.address,
    "The frames around the event, oldest first: va, vb, vc, ia, ib, ic.",
    registers.WAVEFORM.fields,
    registers.WAVEFORM.copies,
)
BLOCKS = (
    *(registers.IDENTITY, registers.MODELS, STATUS, SITE, CLOCK, KEEP, INDICATOR, DISTURBANCES, RECORD),
    *(registers.PARITY, registers.FEED, EVENTS, NAMES, WAVEFORM),
)
