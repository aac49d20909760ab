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

EFNN_INLINE void finish(const efnn_conv_t *conv, const efnn_int *sums, const efnn_lanes *lanes,
                        int32_t channel, int has_table) {
    const efnn_requantization *r = &conv->requantization;
    const int8_t *const centre = has_table ? r->table + 128 : 0;
    int8_t *const out0 = lanes->out[0], *const out1 = lanes->out[1];
    int8_t *const out2 = lanes->out[2], *const out3 = lanes->out[3];
    const int32_t step = conv->out_row_bytes, last = efnn_min(channel + 2, conv->channels);
    EFNN_ROLLED
    for (; channel < last; channel++, sums += EFNN_LANES) {
        const efnn_quick quick = quick_for(r, channel, r->zero_point);
        int32_t row = conv->lane_rows - 1, at = row * step + channel;
        const efnn_int *from = sums + row * TILE;
        EFNN_ROLLED
        do { /* Backwards, so that the offset is the counter too. */
            out0[at] = activate(from[0], quick, centre, has_table);
            out1[at] = activate(from[1], quick, centre, has_table);
            out2[at] = activate(from[2], quick, centre, has_table);
            out3[at] = activate(from[3], quick, centre, has_table);
            from -= TILE;
        } while ((at -= step) >= 0);
    }
}

void efnn_finish_plain(const efnn_conv_t *conv, int32_t *sums, const efnn_lanes *lanes, int32_t channel) {
    finish(conv, sums, lanes, channel, 0);
}

void efnn_finish_table(const efnn_conv_t *conv, int32_t *sums, const efnn_lanes *lanes, int32_t channel) {
    finish(conv, sums, lanes, channel, 1);
}

/* For exponents outside the range of efnn_quick. */
void efnn_finish_any(const efnn_conv_t *conv, int32_t *sums, const efnn_lanes *lanes, int32_t channel) {
    const efnn_int *from = sums;
    EFNN_ROLLED
    for (int32_t i = 0; i < conv->lane_rows * TILE; i++) {
        const int32_t own = channel + (i >> 2 & 1);
        if (own < conv->channels)
            lanes->out[i & 3][(i >> 3) * conv->out_row_bytes + own] =
                efnn_output(&conv->requantization, own, from[i] >> 1);
    }
}

/* A gated linear unit: the pair of channels is a value and its gate, and the table is the gate's activation.
 * A fused pool compares products. */
void efnn_finish_glu(const efnn_conv_t *conv, int32_t *sums, const efnn_lanes *lanes, int32_t channel) {
    const efnn_requantization *r = &conv->requantization;
    const efnn_product *product = conv->fused;
    const efnn_quick for_value = quick_for(r, channel, product->zero_a);
    const efnn_quick for_gate = quick_for(r, channel + 1, r->zero_point);
    const int8_t *const centre = r->table + 128;
    const int32_t value_offset = -2 * product->zero_a, zero_gate = product->zero_b, rows = conv->pool_rows;
    const efnn_int *const end = sums + conv->lane_rows * rows * TILE;
    efnn_int *tile = sums;
    EFNN_ROLLED
    do {
        EFNN_UNROLL(4)
        for (int lane = 0; lane < EFNN_LANES; lane++) {
            const int32_t value = 2 * efnn_requantize_doubled(tile[lane], for_value) + value_offset;
            tile[lane] = value * (activate(tile[EFNN_LANES + lane], for_gate, centre, 1) - zero_gate);
        }
    } while ((tile += TILE) != end);

    const efnn_quick quick = efnn_make_quick(product->mantissa, product->shift, product->zero_point);
    int32_t at = channel / 2;
    tile = sums;
    EFNN_ROLLED
    do {
        int32_t a = tile[0], b = tile[1], c = tile[2], d = tile[3];
        tile += TILE;
        EFNN_ROLLED
        for (int32_t row = 1; row < rows; row++, tile += TILE)
            a = efnn_max(a, tile[0]), b = efnn_max(b, tile[1]), c = efnn_max(c, tile[2]),
            d = efnn_max(d, tile[3]);
        lanes->out[0][at] = (int8_t)efnn_requantize_doubled(a, quick);
        lanes->out[1][at] = (int8_t)efnn_requantize_doubled(b, quick);
        lanes->out[2][at] = (int8_t)efnn_requantize_doubled(c, quick);
        lanes->out[3][at] = (int8_t)efnn_requantize_doubled(d, quick);
        at += conv->out_row_bytes;
    } while (tile != end);
}

/* Adds a skip connection. The output may overwrite it, so no position may be done twice. */
void efnn_finish_residual(const efnn_conv_t *conv, int32_t *sums, const efnn_lanes *lanes, int32_t channel) {
    const efnn_requantization *r = &conv->requantization;
    const efnn_residual *residual = conv->fused;
    const efnn_sum sum = residual->sum;
    const int32_t step = conv->out_row_bytes, last = efnn_min(channel + 2, conv->channels);
    EFNN_ROLLED
    for (; channel < last; channel++, sums += EFNN_LANES) {
        const efnn_quick quick = quick_for(r, channel, r->zero_point);
        EFNN_ROLLED
        for (int lane = 0; lane < EFNN_LANES; lane++) {
            const int32_t first = lanes->repeated[lane];
            if (first >= conv->lane_rows)
                break;
            const efnn_int *from = sums + (conv->lane_rows - 1) * TILE + lane;
            int8_t *const out = lanes->out[lane] + first * step + channel;
            const int8_t *const skip = out + residual->from_output;
            int32_t at = (conv->lane_rows - 1 - first) * step;
            EFNN_ROLLED
            do {
                out[at] = (int8_t)efnn_apply_sum(sum, efnn_requantize_doubled(*from, quick), skip[at]);
                from -= TILE;
            } while ((at -= step) >= 0);
        }
    }
}
