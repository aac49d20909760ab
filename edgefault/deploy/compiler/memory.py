"""Plans the arena: buffers that are never alive together share addresses.

A buffer lives from the step that first writes it to the step that last reads it; inputs from the start, and
outputs to the end. A step that can work in place puts its output at the address of an input that dies there.
Buffers so tied form a group. Groups go, one by one, to the lowest address that is free for their whole lives.
That is not always the best plan, so a few orders are tried. `check_plan` then replays the program on the
winner, and shares no reasoning with the planner.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edgefault.deploy.compiler.program import At, Buffer, Program, round_up

Lives = dict[Buffer, tuple[int, int]]


@dataclass(frozen=True)
class ArenaPlan:
    size: int
    offsets: dict[Buffer, int]

    def address(self, place: At) -> int:
        origin = self.address(place.origin) if place.origin else 0
        return self.offsets[place.buffer] + place.offset - origin


def plan_arena(program: Program) -> ArenaPlan:
    lives = _lives(program)
    groups = _groups(program, lives)
    orders: list[Callable[[list[Buffer]], float]] = [
        lambda group: -group[0].size,
        lambda group: -sum(b.size * (lives[b][1] - lives[b][0] + 1) for b in group),
        lambda group: lives[group[0]][0] - lives[group[-1]][1],
        lambda group: lives[group[0]][0],
        lambda group: -lives[group[-1]][1],
    ]
    plan = min((_place(sorted(groups, key=order), lives) for order in orders), key=lambda plan: plan.size)
    check_plan(program, plan)
    return plan


def _lives(program: Program) -> Lives:
    lives = dict.fromkeys(program.inputs, (-1, -1))
    steps = program.steps
    for time, step in enumerate(steps):
        for buffer in (*step.reads, step.writes, *filter(None, [step.scratch])):
            lives[buffer] = (lives.get(buffer, (time, time))[0], time)
    for buffer in program.outputs:
        lives[buffer] = (lives[buffer][0], len(steps))
    return lives


def _groups(program: Program, lives: Lives) -> list[list[Buffer]]:
    group_of = {buffer: [buffer] for buffer in lives}
    for time, step in enumerate(program.steps):
        dying = [b for b in step.may_overwrite if lives[b][1] == time and b is not step.writes]
        if dying and lives[step.writes][0] == time:
            group_of[dying[0]].append(step.writes)
            group_of[step.writes] = group_of[dying[0]]
    return [group for buffer, group in group_of.items() if group[0] is buffer]


def _place(groups: list[list[Buffer]], lives: Lives) -> ArenaPlan:
    offsets: dict[Buffer, int] = {}
    placed = np.empty((len(lives), 4), np.int64)  # first step, last step, start, end
    for group in groups:
        forbidden, others = [], placed[: len(offsets)]
        for buffer in group:
            alive = others[(others[:, 0] <= lives[buffer][1]) & (others[:, 1] >= lives[buffer][0])]
            forbidden += [(start - buffer.size, end) for start, end in alive[:, 2:].tolist()]
        offset = round_up(max(buffer.before for buffer in group), 4)
        for above, below in sorted(forbidden):
            if above < offset < below:
                offset = below
        for buffer in group:
            placed[len(offsets)] = (*lives[buffer], offset, offset + buffer.size)
            offsets[buffer] = offset
    return ArenaPlan(round_up(max(at + b.size + b.after for b, at in offsets.items()), 8), offsets)


def check_plan(program: Program, plan: ArenaPlan) -> None:
    """Follow who owns each word of the arena, and fail if a step would read or spoil another's."""
    numbers = {buffer: number for number, buffer in enumerate(plan.offsets)}
    owners = np.full(plan.size // 4, -1)
    written = set()

    def words(buffer: Buffer) -> np.ndarray:
        start = plan.offsets[buffer]
        if start % 4 or start < buffer.before or start + buffer.size + buffer.after > plan.size:
            raise AssertionError("the arena plan puts a buffer outside the arena")
        return owners[start // 4 : (start + buffer.size) // 4]

    def write(buffer: Buffer) -> None:
        words(buffer)[:] = numbers[buffer]
        written.add(buffer)

    def expect(buffers: list[Buffer], when: str) -> None:
        if any((words(buffer) != numbers[buffer]).any() for buffer in buffers):
            raise AssertionError(f"the arena plan overwrites a tensor that is needed {when}")

    for buffer in program.inputs:
        write(buffer)
    expect(program.inputs, "as an input")
    for block in program.blocks:
        for step in block.steps:
            if step.scratch:
                write(step.scratch)
            expect([*step.reads, *written.intersection([step.writes])], f"by {block.name}")
            write(step.writes)
            in_place = [b for b in step.may_overwrite if plan.offsets[b] == plan.offsets[step.writes]]
            kept = [buffer for buffer in (*step.reads, step.scratch) if buffer and buffer not in in_place]
            expect(kept, f"throughout {block.name}")
    expect(program.outputs, "as an output")
