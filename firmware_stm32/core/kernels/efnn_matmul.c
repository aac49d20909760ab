/* The product of two computed matrices. A is widened whole, and B four columns at a time. */
#include "efnn_math.h"

/* Writes one line as pairs of int16, `apart` words apart. An odd depth ends in a zero. */
EFNN_NOINLINE static void widen(const efnn_matrix *m, const int8_t *in, int32_t depth, efnn_word *to,
                                int32_t apart) {
    const int32_t step = m->depth_step, zero_point = m->zero_point;
    EFNN_ROLLED
    for (; depth > 1; depth -= 2, in += 2 * step, to += apart)
        *to = efnn_halves(in[0] - zero_point, in[step] - zero_point);
    if (depth)
        *to = efnn_halves(in[0] - zero_point, 0);
}

EFNN_NOINLINE static void multiply(const efnn_matmul_t *layer, const efnn_word *a, const efnn_word *b,
                                   int8_t *out, int32_t columns) {
    const efnn_word *const b_end = b + 4 * ((layer->depth + 1) / 2);
    EFNN_ROLLED
    for (int32_t row = 0; row < layer->rows; row++, out += layer->columns) {
        int32_t sums[4] = {0, 0, 0, 0};
        const efnn_word *four = b;
        EFNN_ROLLED
        do {
            const uint32_t x = *a++;
            EFNN_UNROLL(4)
            for (int i = 0; i < 4; i++)
                sums[i] = efnn_mac_halves(x, four[i], sums[i]);
        } while ((four += 4) != b_end);
        const efnn_multiplier m = layer->multiplier;
        const int32_t zero_point = layer->zero_point;
        uint32_t bytes = 0;
        EFNN_UNROLL(4)
        for (int i = 0; i < 4; i++)
            bytes |= (uint32_t)(uint8_t)efnn_requantize(sums[i], m.mantissa, m.exponent, zero_point) << 8 * i;
        efnn_store_up_to4(out, bytes, columns);
    }
}

void efnn_matmul(const void *parameters, int8_t *arena) {
    const efnn_matmul_t *layer = parameters;
    const int32_t steps = (layer->depth + 1) / 2;
    efnn_word *const wide_b = (efnn_word *)(arena + layer->scratch), *const wide_a = wide_b + 4 * steps;
    EFNN_ROLLED
    for (int32_t batch = 0; batch < layer->batches; batch++) {
        const int8_t *a = arena + layer->a.input + batch * layer->a.batch_step;
        const int8_t *b = arena + layer->b.input + batch * layer->b.batch_step;
        int8_t *out = arena + layer->output + batch * layer->rows * layer->columns;
        EFNN_ROLLED
        for (int32_t row = 0; row < layer->rows; row++)
            widen(&layer->a, a + row * layer->a.line_step, layer->depth, wide_a + row * steps, 1);
        EFNN_ROLLED
        for (int32_t first = 0; first < layer->columns; first += 4) {
            const int32_t columns = efnn_min(layer->columns - first, 4);
            EFNN_ROLLED
            for (int32_t i = 0; i < columns; i++)
                widen(&layer->b, b + (first + i) * layer->b.line_step, layer->depth, wide_b + i, 4);
            multiply(layer, wide_a, wide_b, out + first, columns);
        }
    }
}
