"""Chooses, from its shape alone, how efnn_conv cuts up a convolution. efnn_conv.c explains the terms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from edgefault.deploy.compiler.channels import channels_of
from edgefault.deploy.compiler.program import round_up
from edgefault.graph import Operator
from edgefault.graph.model import WEIGHTED

LANES = 4
_MAX_LANE_ROWS = 32
_MAX_POOL_ROWS = 16
_MAX_SHORT = 2**15 - 1  # efnn_conv_t keeps these counts in 16 bits


@dataclass(frozen=True)
class Image:
    """A convolution, turned so that it slides downwards. Pairs are (down, across)."""

    shape: tuple[int, int]
    depth: int
    size: tuple[int, int]
    stride: tuple[int, int]
    before: tuple[int, int]
    out: tuple[int, int]
    #: For a signal that does not fold into whole rows: the pixels of padding that a copy of it needs in
    #: front. The output then runs on to the end of its last row.
    copy_before: int | None = None


def image_of(operator: Operator) -> Image | None:
    """None for what efnn_conv cannot do: groups, batches and two-dimensional dilation."""
    source, window = operator.inputs[0], operator.window
    if operator.kind not in WEIGHTED:
        return None
    depth = channels_of(operator).weights.shape[3]
    pixels = source.size // depth
    if operator.kind != "FULLY_CONNECTED" and source.shape[3] != depth:
        return None
    if window.size == window.stride == (1, 1):
        return Image((pixels, 1), depth, (1, 1), (1, 1), (0, 0), (pixels, 1))
    if source.shape[0] > 1:
        return None
    pairs = [source.shape[1:3], window.size, window.stride, window.before, operator.output.shape[1:3]]
    dilation = [step if size > 1 else 1 for step, size in zip(window.dilation, window.size, strict=True)]
    if source.shape[1] == window.size[0] == 1:
        pairs, dilation = [pair[::-1] for pair in pairs], dilation[::-1]
    shape, size, stride, before, out = ((pair[0], pair[1]) for pair in pairs)
    image, step = Image(shape, depth, size, stride, before, out), dilation[0]
    if dilation == [1, 1]:
        return image
    if (shape[1], size[1], stride[0]) != (1, 1, 1):
        return None
    # Folded into rows of `step` samples, a dilated signal has its taps one above the other.
    rows = -(-out[0] // step)
    folded = replace(image, stride=(1, 1), out=(rows, step))
    if shape[0] % step or before[0] % step or out[0] % step:
        return replace(folded, shape=(rows + size[0] - 1, step), before=(0, 0), copy_before=before[0])
    return replace(folded, shape=(shape[0] // step, step), before=(before[0] // step, 0))


def overruns(operator: Operator) -> bool:
    """Whether the kernel writes past the end of its output, which therefore needs a buffer to itself."""
    image = image_of(operator)
    return image is not None and image.copy_before is not None


def is_dense(operator: Operator) -> bool:
    """Too few positions to fill the lanes, and one pixel in each window."""
    image = image_of(operator)
    if (
        image is None
        or image.size != (1, 1)
        or image.shape != image.out
        or image.out[0] * image.out[1] >= LANES
    ):
        return False
    return channels_of(operator).packable


def is_tiled(operator: Operator) -> bool:
    image = image_of(operator)
    if image is None or is_dense(operator):
        return False
    counts = (
        2 * operator.output.shape[-1],
        2 * max(image.size[0], image.stride[0]) * image.size[1] * image.depth,
    )
    return max(counts) <= _MAX_SHORT and channels_of(operator).doubles


def pool_shape(convolution: Operator, pool: Operator) -> tuple[int, int] | None:
    """The pool's window as (down, across) in the convolution's image, if efnn_conv can do it."""
    image, window = image_of(convolution), pool.window
    if image is None or overruns(convolution):
        return None
    batch, *lengths, channels = pool.inputs[0].shape
    sizes, outs = list(window.size), list(pool.output.shape[1:3])
    tiles = all(size == step or out == 1 for size, step, out in zip(sizes, window.stride, outs, strict=True))
    unpadded = all(size * out <= length for size, out, length in zip(sizes, outs, lengths, strict=True))
    if not (tiles and unpadded and batch == 1 and channels == convolution.output.shape[-1]):
        return None
    if lengths[0] == 1 and image.out[1] == 1:
        lengths, sizes = lengths[::-1], sizes[::-1]
    fits = tuple(lengths) == image.out and sizes[0] <= _MAX_POOL_ROWS and sizes[1] <= 2
    return (sizes[0], sizes[1]) if fits else None


@dataclass(frozen=True)
class Tiling:
    image: Image
    pool: tuple[int, int]
    lane_rows: int
    quads: bool  # widen four values at a time, not two
    one_run: bool  # the signal is one-dimensional, so a whole strip is one run

    @property
    def rows(self) -> int:
        return self.image.out[0] // self.pool[0]

    @property
    def columns(self) -> int:
        return self.image.out[1] // self.pool[1] * self.pool[1]

    @property
    def tiles(self) -> int:
        return self.lane_rows * self.pool[0]

    @property
    def window_runs(self) -> int:
        return 1 if self.one_run else self.image.size[0]

    @property
    def window_run_values(self) -> int:
        """What a window takes from each run, before padding."""
        return self.image.size[0] * self.image.size[1] * self.image.depth // self.window_runs

    @property
    def window_run_bytes(self) -> int:
        return round_up(self.window_run_values, 4 if self.quads else 2)

    @property
    def steps(self) -> int:
        return self.window_runs * self.window_run_bytes // 2

    @property
    def window_steps_apart(self) -> int:
        return self.image.stride[0] * (self.image.depth if self.one_run else self.window_run_bytes) // 2

    @property
    def runs(self) -> int:
        return 1 if self.one_run else (self.tiles - 1) * self.image.stride[0] + self.image.size[0]

    @property
    def run_bytes(self) -> int:
        return self.window_run_bytes + self.one_run * 2 * self.window_steps_apart * (self.tiles - 1)

    @property
    def scratch_bytes(self) -> int:
        return LANES * (2 * self.runs * self.run_bytes + 8 * self.tiles)

    def instructions(self, channels: int) -> float:
        """An estimate, from the loops of the kernels."""
        passes = -(-round_up(self.rows, self.lane_rows) // self.lane_rows * self.columns // LANES)
        widen = self.runs * (8 + self.run_bytes * (5.5 if self.quads else 10))
        pool = 30 * (self.pool != (1, 1))
        pair = 90 + self.tiles * (14.2 * self.steps + 27 + pool) + self.lane_rows * 56
        return passes * (200 + widen + -(-channels // 2) * pair)


def choose_tiling(image: Image, pool: tuple[int, int], channels: int, scratch_bytes: int) -> Tiling:
    """The quickest within the scratch memory; failing that, the quickest of the smallest."""
    tilings = [t for t in _tilings(image, pool) if t.scratch_bytes <= scratch_bytes or t.lane_rows == 1]
    return min(tilings, key=lambda tiling: tiling.instructions(channels))


def _tilings(image: Image, pool: tuple[int, int]) -> Iterator[Tiling]:
    linear = image.shape[1] == image.size[1] == 1
    for quads in (True, False):
        one_run = linear and image.stride[0] * image.depth % (4 if quads else 2) == 0
        for lane_rows in range(1, min(image.out[0] // pool[0], _MAX_LANE_ROWS) + 1):
            yield Tiling(image, pool, lane_rows, quads, one_run)
