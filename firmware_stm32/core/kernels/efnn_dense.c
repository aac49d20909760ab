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

/* Adds `steps` steps of every unit to `totals`, and returns the weights that follow. */
EFNN_NOINLINE static const uint32_t *add_span(const efnn_word *row, int32_t steps, const uint32_t *weights,
                                              efnn_word *totals, const efnn_word *totals_end) {
    const efnn_word *const rounds_end = row + (steps & ~7), *const end = row + steps;
    EFNN_ROLLED
    do {
        pair low = {0, 0}, high = {0, 0};
        const efnn_word *x = row;
        EFNN_ROLLED
        for (; x != rounds_end; x += 8, weights += 16) {
            EFNN_UNROLL(8)
            for (int i = 0; i < 8; i++)
                low = accumulate(low, x[i], weights[2 * i]),
                high = accumulate(high, x[i], weights[2 * i + 1]);
        }
        EFNN_ROLLED
        for (; x != end; x++, weights += 2)
            low = accumulate(low, *x, weights[0]), high = accumulate(high, *x, weights[1]);
        unpack(low, totals);
        unpack(high, totals + 2);
    } while ((totals += 4) < totals_end);
    return weights;
}

EFNN_NOINLINE static void requantize(const efnn_dense_t *layer, const efnn_int *totals, int8_t *out) {
    const efnn_requantization r = layer->requantization;
    const int32_t units = layer->units;
    if (!layer->quick) {
        EFNN_ROLLED
        for (int32_t unit = 0; unit < units; unit++)
            out[unit] = efnn_output(&r, unit, totals[unit]);
        return;
    }
    EFNN_ROLLED
    for (int32_t unit = 0; unit < units; unit++) {
        const efnn_quick quick = efnn_make_quick(r.mantissas[unit], -r.exponents[unit], r.zero_point);
        out[unit] = (int8_t)efnn_requantize_doubled(2 * totals[unit], quick);
    }
    if (r.table) {
        EFNN_ROLLED
        for (int32_t unit = 0; unit < units; unit++)
            out[unit] = r.table[out[unit] + 128];
    }
}

/* Scratch holds the row as int16, in the order 0, 2, 1, 3, and then the totals. */
void efnn_dense(const void *parameters, int8_t *arena) {
    const efnn_dense_t *layer = parameters;
    const uint32_t offset = efnn_halves(-layer->input_zero_point, -layer->input_zero_point);
    const int32_t steps = layer->steps, units = layer->units;
    efnn_word *const row = (efnn_word *)(arena + layer->scratch), *const totals = row + steps;
    const int8_t *in = arena + layer->input;
    EFNN_ROLLED
    for (efnn_word *to = row; to != totals; to += 2, in += 4) {
        const uint32_t bytes = efnn_load4(in);
        to[0] = efnn_add_even(offset, bytes), to[1] = efnn_add_odd(offset, bytes);
    }
    const int32_t *bias = layer->requantization.biases;
    EFNN_ROLLED
    for (efnn_int *to = (efnn_int *)totals; to < (efnn_int *)totals + units; to += 4, bias += 4)
        to[0] = bias[0], to[1] = bias[1], to[2] = bias[2], to[3] = bias[3];
    const uint32_t *weights = layer->weights;
    EFNN_ROLLED
    for (int32_t done = 0; done < steps; done += SAFE_STEPS)
        weights = add_span(row + done, efnn_min(steps - done, SAFE_STEPS), weights, totals, totals + units);
    requantize(layer, (const efnn_int *)totals, arena + layer->output);
}
