/* A fully connected layer on one row, four units at a time. */
#include "efnn_math.h"

/* So few products always fit the 24 bits of a packed sum (see efnn_dot.c). */
#define SAFE_STEPS 128

typedef struct {
    int32_t first, both;
} pair;

EFNN_INLINE pair accumulate(pair sums, uint32_t x, uint32_t weights) {
    sums.both = efnn_mac_halves(x, weights, sums.both);
    sums.first = efnn_mac_halves(x, efnn_even(weights), sums.first);
    return sums;
}

EFNN_INLINE void unpack(pair sums, efnn_word totals[2]) {
    totals[0] += (uint32_t)sums.first;
    totals[1] += (uint32_t)((int32_t)((uint32_t)sums.both - (uint32_t)sums.first) >> 8);
}

EFNN_NOINLINE static void dot(const efnn_word *x, const uint32_t *weights, int32_t steps,
                              efnn_word totals[4]) {
    pair low = {0, 0}, high = {0, 0};
    const efnn_word *const rounds_end = x + (steps & ~7), *const end = x + steps;
    EFNN_ROLLED
    for (; x != rounds_end; x += 8, weights += 16) {
        EFNN_UNROLL(8)
        for (int i = 0; i < 8; i++)
            low = accumulate(low, x[i], weights[2 * i]), high = accumulate(high, x[i], weights[2 * i + 1]);
    }
    EFNN_ROLLED
    for (; x != end; x++, weights += 2)
        low = accumulate(low, *x, weights[0]), high = accumulate(high, *x, weights[1]);
    unpack(low, totals);
    unpack(high, totals + 2);
}

void efnn_dense(const void *parameters, int8_t *arena) {
    const efnn_dense_t *layer = parameters;
    const efnn_requantization r = layer->requantization;
    const int32_t steps = (layer->depth + 1) / 2, zero_point = layer->input_zero_point;
    const int8_t *in = arena + layer->input;
    efnn_word *const x = (efnn_word *)(arena + layer->scratch);
    EFNN_ROLLED
    for (efnn_half *to = (efnn_half *)x; to != (efnn_half *)(x + steps); to += 2, in += 2)
        to[0] = (int16_t)(in[0] - zero_point), to[1] = (int16_t)(in[1] - zero_point);

    /* The totals follow the row in scratch, so that requantising is one loop. */
    efnn_word *const totals = x + steps;
    const uint32_t *weights = layer->weights;
    const int32_t units = layer->units;
    EFNN_ROLLED
    for (efnn_word *four = totals; four < totals + units; four += 4, weights += 2 * steps) {
        four[0] = four[1] = four[2] = four[3] = 0;
        int32_t done = 0;
        EFNN_ROLLED
        do
            dot(x + done, weights + 2 * done, efnn_min(steps - done, SAFE_STEPS), four);
        while ((done += SAFE_STEPS) < steps);
    }
    int8_t *const out = arena + layer->output;
    EFNN_ROLLED
    for (int32_t unit = 0; unit < units; unit++)
        out[unit] = efnn_output(&r, unit, (int32_t)(totals[unit] + (uint32_t)r.biases[unit]));
}
