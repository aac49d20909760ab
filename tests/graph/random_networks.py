"""Seeded random networks: odd sizes, strides, paddings, zero points and extreme scales, in the patterns that
the compiler fuses and in near misses of them."""

import numpy as np

from tests.graph.writer import SAME, VALID, Writer


class RandomNetwork(Writer):
    """Each block takes an NHWC tensor and returns one."""

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def gain(self, rare=0.12):
        return 2.0 ** self.rng.integers(-14, 13) if self.chance(rare) else self.rng.uniform(0.7, 1.5)

    def activation(self):
        return self.pick(0, 0, 0, 1, 1, 2, 3)

    def channels(self):
        return self.pick(1, 2, 3, 4, 5, 7, 8, 11, 12, 16, 22)

    def window(self, x, strided=True):
        size = [
            self.pick(1, 2, 3, 3, 4, 5, 8) if length > 1 or self.chance(0.1) else 1 for length in x.shape[1:3]
        ]
        stride = [self.pick(1, 1, 1, 2, 3, 4) if strided else 1 for _ in size]
        fits = strided and all(n <= length for n, length in zip(size, x.shape[1:3], strict=True))
        return {
            "size": tuple(size),
            "stride": tuple(stride),
            "padding": self.pick(SAME, VALID) if fits else SAME,
        }

    def maybe_pool(self, x):
        size = tuple(min(self.pick(1, 2, 2, 2, 3, 4), length) for length in x.shape[1:3])
        return (
            self.pool("MAX_POOL_2D", x, size, None, self.pick(VALID, SAME), self.pick(0, 0, 0, 1))
            if self.chance(0.6)
            else x
        )

    def convolution(self, x):
        filters, window, more = self.channels(), self.window(x), {}
        if self.chance(0.2):
            window |= {"padding": SAME, "stride": (1, 1), "dilation": (self.pick(1, 2), self.pick(2, 3, 4))}
        if self.chance(0.15):  # the largest weights, which do not pack
            more["weights"] = self.rng.choice(
                np.int8([-128, 127, -5]), (filters, *window["size"], x.shape[3])
            )
        gain = self.gain()
        if self.chance(0.15):  # a dead channel
            gain, more["bias"] = (
                np.r_[2.0**-24, np.ones(filters - 1)],
                np.r_[self.pick(2**30, -(2**29)), np.ones(filters - 1)],
            )
        per_channel = "bias" in more or self.chance(0.8)
        x = self.conv(
            x, filters, gain=gain, activation=self.activation(), per_channel=per_channel, **window, **more
        )
        return self.maybe_pool(self.function(x) if self.chance(0.3) else x)

    def depthwise(self, x):
        groups = x.shape[3] if self.chance(0.15) else 0
        window = self.window(x) if self.chance(0.8) else self.window(x, False) | {"dilation": (2, 2)}
        filters = x.shape[3] * self.pick(1, 1, 1, 2)
        return self.conv(x, filters, groups=groups, gain=self.gain(), activation=self.activation(), **window)

    def glu(self, x):
        filters, window = self.channels(), self.window(x)
        value = self.conv(x, filters, activation=self.pick(0, 0, 0, 1), **window)
        gate = self.unary(self.pick("LOGISTIC", "TANH"), self.conv(x, filters, **window))
        return self.maybe_pool(self.binary("MUL", *self.pick((value, gate), (gate, value)), self.gain()))

    def residual(self, x):
        y = self.conv(x, self.channels(), activation=1, **self.window(x, False))
        y = self.conv(y, x.shape[3], **self.window(x, False))
        return self.binary(self.pick("ADD", "SUB"), *self.pick((x, y), (y, x)), None, self.pick(0, 0, 1))

    def attention(self, x):
        summary = self.reduce(self.pick("MEAN", "SUM", "REDUCE_MAX"), x, self.pick([1, 2], [1, 2], [3]))
        gains = self.unary(self.pick("LOGISTIC", "LOGISTIC", "TANH"), self.dense(summary, summary.shape[3]))
        return self.maybe_pool(self.binary("MUL", *self.pick((x, gains), (gains, x)), self.gain()))

    def broadcast(self, x):
        def reduced():
            axes = [axis for axis in (1, 2, 3) if self.chance(0.5)] or [2]
            return self.reduce(self.pick("MEAN", "SUM", "REDUCE_MAX"), x, axes, self.gain())

        constant = self.constant(self.pick(x.shape, x.shape[3:], (), (x.shape[2], 1)), x.scale)
        other = self.pick(reduced, reduced, lambda: constant, lambda: self.transposed_twice(x))()
        pair = (reduced() if self.chance(0.3) else x, other)
        gain = self.pick(self.gain(), self.gain(), 1)  # A gain of 1 puts sums exactly half-way.
        return self.binary(
            self.pick("ADD", "SUB", "MUL"), *pair[:: self.pick(1, -1)], gain, self.activation()
        )

    def transposed_twice(self, x):
        return self.transpose(self.transpose(x, [0, 3, 2, 1]), [0, 3, 2, 1])

    def function(self, x):
        kind = self.pick("LOGISTIC", "TANH", "RELU", "RELU6", "LEAKY_RELU", "QUANTIZE", "RSQRT", "SOFTMAX")
        if kind == "RSQRT":
            x = self.add("QUANTIZE", [x], self.tensor(x.shape, x.scale, -128))
        if kind in ("LOGISTIC", "TANH", "SOFTMAX") and not 1e-4 < x.scale < 4:
            kind = "QUANTIZE"
        options = {"Alpha": self.pick(0.2, 0.01, 1.5)} if kind == "LEAKY_RELU" else {}
        y = self.unary(kind, x, self.gain(), **options)
        return self.binary(self.pick("MUL", "ADD"), x, y) if self.chance(0.3) else y

    def pooling(self, x):
        kind = self.pick("MAX_POOL_2D", "AVERAGE_POOL_2D")
        return self.pool(kind, x, activation=self.activation(), **self.window(x))

    def join(self, x):
        axis = self.pick(3, 3, 2, 1)
        filters = [self.channels() if axis == 3 else x.shape[3] for _ in range(2)]
        parts = [self.conv(x, count, activation=1, **self.window(x, False)) for count in filters]
        parts[1].scales, parts[1].zero_point = parts[0].scales, parts[0].zero_point
        return self.concatenate([parts[0], self.quantize_like(x, parts[0]), parts[1]], axis)

    def matrices(self, x):
        adj_x, adj_y = self.chance(0.5), self.chance(0.5)
        shape = [x.shape[2 if adj_x else 3], self.channels()][:: -1 if adj_y else 1]
        b = self.constant([*self.pick((), x.shape[:2]), *shape])
        return self.matmul(
            x, self.unary("QUANTIZE", x) if adj_x != adj_y and self.chance(0.6) else b, adj_x, adj_y
        )

    def fully_connected(self, x):
        x = self.reshape(x, 1, 1, self.pick(1, 1, x.shape[1]), -1) if self.chance(0.6) else x
        units, more = self.channels(), {"per_channel": self.chance(0.6), "bias": self.chance(0.8)}
        if self.chance(0.2):
            more["weights"] = self.rng.choice(np.int8([self.pick(-128, 126), 127]), (units, x.shape[3]))
        return self.dense(x, units, gain=self.gain(), activation=self.activation(), **more)

    def layout(self, x):
        if self.chance(0.3):
            return self.transpose(x, [0, *self.rng.permutation([1, 2, 3])])
        if self.chance(0.5):
            paddings = np.r_[[[0, 0]], self.rng.integers(0, 3, (3, 2))]
            return self.add("PAD", [x, self.integers(paddings)], self.like(x, x.shape + paddings.sum(1)))
        starts, steps = (
            [self.rng.integers(-(-n // 2)) for n in x.shape],
            [self.pick(1, 1, 2) for _ in x.shape],
        )
        shape = [len(range(*part)) for part in zip(starts, x.shape, steps, strict=True)]
        inputs = [x, *map(self.integers, (starts, x.shape, steps))]
        return self.add("STRIDED_SLICE", inputs, self.like(x, shape), BeginMask=0)

    def build(self):
        long, short = self.pick(7, 16, 24, 37, 96, 301), self.pick(2, 5, 8, 13)
        lengths = self.pick((1, long), (1, long), (long, 1), (min(long, 24), short), (short, min(long, 16)))
        x, outputs = self.input(2 if self.chance(0.05) else 1, *lengths, self.channels()), []
        blocks = [self.convolution] * 4 + [self.glu, self.residual, self.attention, self.broadcast] * 2
        blocks += [self.depthwise, self.function, self.pooling, self.join, self.matrices, self.layout]
        blocks += [self.fully_connected, self.depthwise]
        for _ in range(self.pick(1, 2, 3, 4)):
            if np.prod(x.shape) < 20_000:
                x = self.pick(*blocks)(x)
                outputs.append(x)
        return self.write(*[y for y in outputs if y is x or self.chance(0.6)])


def random_network(seed):
    return RandomNetwork(seed).build()
