/* The last stage of a convolution: from the doubled sums of a pair of channels to bytes. */
#include "efnn_math.h"

#define TILE (2 * EFNN_LANES)

EFNN_INLINE efnn_quick quick_for(const efnn_requantization *r, int32_t channel, int32_t zero_point) {
    return efnn_make_quick(r->mantissas[channel], -r->exponents[channel], zero_point);
}

EFNN_INLINE int8_t activate(int32_t doubled, efnn_quick quick, const int8_t *centre, int has_table) {
    const int32_t value = efnn_requantize_doubled(doubled, quick);
    return has_table ? centre[value] : (int8_t)value;
}

EFNN_INLINE void store_channel(const efnn_lanes *lanes, const efnn_int *sums, int32_t channel,
                               efnn_quick quick, const int8_t *centre, int has_table) {
    int8_t *const a = lanes->ends[0] + channel, *const b = lanes->ends[1] + channel;
    int8_t *const c = lanes->ends[2] + channel, *const d = lanes->ends[3] + channel;
    const int32_t step = lanes->row_bytes;
    int32_t at = -lanes->lane_bytes;
    EFNN_ROLLED
    do {
        /* Two at a time, loaded before either is stored, so that their instructions can pair up. */
        const int32_t for_a = sums[0], for_b = sums[1];
        const int8_t to_a = activate(for_a, quick, centre, has_table),
                     to_b = activate(for_b, quick, centre, has_table);
        a[at] = to_a, b[at] = to_b;
        const int32_t for_c = sums[2], for_d = sums[3];
        const int8_t to_c = activate(for_c, quick, centre, has_table),
                     to_d = activate(for_d, quick, centre, has_table);
        c[at] = to_c, d[at] = to_d;
        sums += TILE;
    } while (efnn_advance(&at, step));
}

EFNN_INLINE void finish(const efnn_conv_t *conv, const efnn_lanes *lanes, int32_t channel, int has_table) {
    const efnn_requantization *r = &conv->requantization;
    const int8_t *const centre = has_table ? r->table + 128 : 0;
    store_channel(lanes, lanes->sums, channel, quick_for(r, channel, r->zero_point), centre, has_table);
    if (++channel < conv->channels)
        store_channel(lanes, lanes->sums + EFNN_LANES, channel, quick_for(r, channel, r->zero_point), centre,
                      has_table);
}

void efnn_finish_plain(const efnn_conv_t *conv, const efnn_lanes *lanes, int32_t channel) {
    finish(conv, lanes, channel, 0);
}

void efnn_finish_table(const efnn_conv_t *conv, const efnn_lanes *lanes, int32_t channel) {
    finish(conv, lanes, channel, 1);
}

/* For exponents outside the range of efnn_quick. */
void efnn_finish_any(const efnn_conv_t *conv, const efnn_lanes *lanes, int32_t channel) {
    const efnn_int *sums = lanes->sums;
    EFNN_ROLLED
    for (int32_t i = 0; i < conv->lane_rows * TILE; i++) {
        const int32_t own = channel + (i >> 2 & 1);
        if (own < conv->channels)
            lanes->ends[i & 3][(i >> 3) * lanes->row_bytes - lanes->lane_bytes + own] =
                efnn_output(&conv->requantization, own, sums[i] >> 1);
    }
}

/* Puts twice the product of value and gate in place of each value's sum. */
EFNN_NOINLINE static void multiply_gates(const efnn_conv_t *conv, efnn_int *tile, int32_t channel) {
    const efnn_requantization *r = &conv->requantization;
    const efnn_product *product = conv->fused;
    const efnn_quick for_value = quick_for(r, channel, product->zero_a);
    const efnn_quick for_gate = quick_for(r, channel + 1, r->zero_point);
    const int8_t *const centre = r->table + 128;
    const int32_t value_offset = efnn_opaque(-2 * product->zero_a), zero_gate = product->zero_b;
    const efnn_int *const end = tile + conv->lane_rows * conv->pool_rows * TILE;
    EFNN_ROLLED
    do {
        EFNN_UNROLL(4)
        for (int lane = 0; lane < EFNN_LANES; lane++) {
            const int32_t gate = activate(tile[EFNN_LANES + lane], for_gate, centre, 1) - zero_gate;
            tile[lane] =
                gate * efnn_opaque(2 * efnn_requantize_doubled(tile[lane], for_value) + value_offset);
        }
    } while ((tile += TILE) != end);
}

/* A gated linear unit: the pair of channels is a value and its gate, and the table is the gate's activation.
 * A fused pool compares products. */
void efnn_finish_glu(const efnn_conv_t *conv, const efnn_lanes *lanes, int32_t channel) {
    const efnn_product *product = conv->fused;
    multiply_gates(conv, lanes->sums, channel);
    if (conv->pool_rows > 1)
        efnn_pool_sums(conv, lanes->sums, 1);
    store_channel(lanes, lanes->sums, channel / 2,
                  efnn_make_quick(product->mantissa, product->shift, product->zero_point), 0, 0);
}

/* Adds a skip connection, which the output may overwrite. So no position may be done twice. */
EFNN_NOINLINE static void add_lane(const efnn_residual *residual, const efnn_int *values, int8_t *end,
                                   int32_t at, int32_t step) {
    const efnn_sum sum = residual->sum;
    const int8_t *const skip = end + residual->from_output;
    EFNN_ROLLED
    do {
        end[at] = (int8_t)efnn_apply_sum(sum, *values, skip[at]);
        values += TILE;
    } while (efnn_advance(&at, step));
}

void efnn_finish_residual(const efnn_conv_t *conv, const efnn_lanes *lanes, int32_t channel) {
    const efnn_requantization *r = &conv->requantization;
    const int32_t last = efnn_min(channel + 2, conv->channels), rows = conv->lane_rows,
                  step = lanes->row_bytes;
    EFNN_ROLLED
    for (efnn_int *sums = lanes->sums; channel < last; channel++, sums += EFNN_LANES) {
        const efnn_quick quick = quick_for(r, channel, r->zero_point);
        EFNN_ROLLED
        for (efnn_int *tile = sums; tile != sums + rows * TILE; tile += TILE) {
            EFNN_UNROLL(4)
            for (int lane = 0; lane < EFNN_LANES; lane++)
                tile[lane] = efnn_requantize_doubled(tile[lane], quick);
        }
        EFNN_ROLLED
        for (int lane = 0; lane < EFNN_LANES; lane++) {
            const int32_t first = lanes->repeated[lane];
            if (first < rows)
                add_lane(conv->fused, sums + first * TILE + lane, lanes->ends[lane] + channel,
                         (first - rows) * step, step);
        }
    }
}
