/* Softmax in fixed point. Qn has n integer bits. */
#include "efnn_math.h"

/* exp(x) in Q0 for x <= 0 in Q5: a Taylor series about -1/8, times exp(-2^k) for each higher bit. */
static int32_t exponential(int32_t x) {
    static const int32_t exp_minus_power[] = {1672461947, 1302514674, 790015084, 290630308,
                                              39332535,   720401,     242};
    const int32_t quarter = 1 << 24, third = 715827883, exp_minus_eighth = 1895147668;
    if (x == 0)
        return INT32_MAX;
    const int32_t near = (x & (quarter - 1)) - quarter, t = near * 32 + (1 << 28),
                  t2 = efnn_multiply_small(t, t);
    const int32_t cubic = efnn_multiply_small(
        efnn_shift_right(efnn_multiply_small(t2, t2), 2) + efnn_multiply_small(t2, t), third);
    int32_t result =
        exp_minus_eighth + efnn_multiply_small(t + efnn_shift_right(cubic + t2, 1), exp_minus_eighth);
    const int32_t *factor = exp_minus_power;
    EFNN_ROLLED
    for (int32_t bits = (near - x) >> 24; bits; bits >>= 1, factor++)
        if (bits & 1)
            result = efnn_multiply(result, *factor);
    return result;
}

/* 1 / x in Q0, for x from 1 to 2 with 31 fraction bits, by three Newton steps in Q2. */
static int32_t reciprocal(uint32_t x) {
    const int32_t half = (int32_t)(x >> 1);
    int32_t estimate = 1515870810 + efnn_multiply_small(-1010580540, half); /* 48/17 - 32/17 * half */
    EFNN_ROLLED
    for (int step = 0; step < 3; step++)
        estimate += 4 * efnn_multiply_small((1 << 29) - efnn_multiply(half, estimate), estimate);
    return estimate >= 1 << 30 ? INT32_MAX : 2 * estimate;
}

/* Fills `powers` and returns their sum in Q12. */
static uint32_t exponentiate(const efnn_softmax_t *layer, const int8_t *in, efnn_int *powers) {
    const int8_t *const end = in + layer->count;
    const int32_t *const table = layer->exponentials;
    int32_t largest = -128;
    EFNN_ROLLED
    for (const int8_t *at = in; at != end; at++)
        largest = efnn_max(largest, *at);
    uint32_t total = 0;
    EFNN_ROLLED
    do {
        const int32_t below = largest - *in;
        int32_t power = 0;
        if (table)
            power = table[below];
        else if (below <= layer->radius)
            power = exponential(efnn_rescale(-below, layer->multiplier.mantissa, layer->multiplier.exponent));
        total += ((uint32_t)power + (1 << 11)) >> 12;
        *powers++ = power;
    } while (++in != end);
    return total;
}

void efnn_softmax(const void *parameters, int8_t *arena) {
    const efnn_softmax_t *layer = parameters;
    efnn_int *const powers = (efnn_int *)(arena + layer->scratch);
    const int32_t count = layer->count;
    int8_t *out = arena + layer->output;
    EFNN_ROLLED
    for (int32_t row = 0; row < layer->rows; row++) {
        const uint32_t total = exponentiate(layer, arena + layer->input + row * count, powers);
        const int32_t headroom = efnn_leading_zeros(total);
        const int32_t inverse = reciprocal(total << headroom), shift = efnn_min(34 - headroom, 31);
        EFNN_ROLLED
        for (const efnn_int *power = powers; power != powers + count; power++)
            *out++ = (int8_t)efnn_saturate(((efnn_multiply(inverse, *power) >> shift) - 255) >> 1);
    }
}
