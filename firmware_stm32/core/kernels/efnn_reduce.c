/* Sums, means and maxima over one axis, four bytes at a time. */
#include "efnn_math.h"

EFNN_INLINE int32_t sum_row(const int8_t *in, int32_t count) {
    const int8_t *const words_end = in + (count & ~3), *const end = in + count;
    int32_t sum = 0;
    EFNN_ROLLED
    for (; in != words_end; in += 4) {
        const uint32_t bytes = efnn_load4(in);
        sum = efnn_mac_halves(efnn_add_odd(efnn_even(bytes), bytes), 0x00010001, sum);
    }
    EFNN_ROLLED
    while (in != end)
        sum += *in++;
    return sum;
}

void efnn_reduce_sum(const void *parameters, int8_t *arena) {
    const efnn_reduce_sum_t *layer = parameters;
    const int32_t count = layer->shape.count, inner = layer->shape.inner;
    const int32_t offset = layer->offset, zero_point = layer->zero_point;
    const efnn_multiplier m = layer->multiplier;
    const int8_t *in = arena + layer->shape.input;
    int8_t *out = arena + layer->shape.output;
    EFNN_ROLLED
    for (int32_t outer = layer->shape.outer; outer > 0; outer--, in += count * inner) {
        if (inner == 1) {
            *out++ = (int8_t)efnn_requantize(sum_row(in, count) + offset, m.mantissa, m.exponent, zero_point);
            continue;
        }
        EFNN_ROLLED
        for (int32_t column = 0; column < inner; column += 4) {
            int32_t sums[4] = {offset, offset, offset, offset};
            efnn_sum_columns(in + column, count, inner, sums);
            EFNN_ROLLED
            for (int32_t i = 0; i < efnn_min(inner - column, 4); i++)
                *out++ = (int8_t)efnn_requantize(sums[i], m.mantissa, m.exponent, zero_point);
        }
    }
}

EFNN_INLINE int8_t max_row(const int8_t *in, int32_t count) {
    if (count < 4)
        return (int8_t)efnn_max(efnn_max(in[0], in[count / 2]), in[count - 1]);
    const int32_t span = (count - 1) & ~3;
    uint32_t best = efnn_max_columns(in + span, span, 4, efnn_load4(in + count - 4));
    best = efnn_max_bytes(best, best >> 16);
    return (int8_t)efnn_max_bytes(best, best >> 8);
}

/* The output may be the input. */
void efnn_reduce_max(const void *parameters, int8_t *arena) {
    const efnn_reduce_t *layer = parameters;
    const int32_t count = layer->count, inner = layer->inner, last = (count - 1) * inner;
    const int8_t *in = arena + layer->input;
    int8_t *out = arena + layer->output;
    EFNN_ROLLED
    for (int32_t outer = layer->outer; outer > 0; outer--, in += last + inner, out += inner) {
        if (inner == 1) {
            *out = max_row(in, count);
            continue;
        }
        EFNN_ROLLED
        for (int32_t column = 0; column < inner; column += 4) {
            const int8_t *const at = in + last + column;
            efnn_store_up_to4(out + column, efnn_max_columns(at, last, inner, efnn_load4(at)),
                              inner - column);
        }
    }
}
