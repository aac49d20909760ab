/* Convolution of any size, stride and depth, with one inner loop.
 *
 * The output is cut into short vertical pieces, and four of them, the lanes, are computed together. (A
 * one-dimensional signal runs down the page.) The input under a lane is its strip: a run of bytes from each
 * of a few rows. Laid end to end, the runs make every window one stretch of the strip.
 *
 *   1. `widen` turns the strips into int16 less the zero point, interleaved: strips[step][lane] is two
 * values.
 *   2. For each pair of channels, `dot` slides the weights down the strips.
 *   3. A fused max pool works on the 32-bit sums, so that only the winners are requantised.
 *   4. `finish` requantises, with whatever else is fused.
 *
 * No lane is ever short: the last piece of a column overlaps the one before, and so do spare lanes. */
#include "efnn_math.h"

#define TILE (2 * EFNN_LANES)

/* Within a step pair, values are in the order 0, 2, 1, 3, which is how SXTAB16 gives them. */
void efnn_widen_quads(const efnn_conv_t *conv, const int8_t *const in[EFNN_LANES], uint32_t *strips) {
    const uint32_t offset = efnn_halves(-conv->input_zero_point, -conv->input_zero_point);
    const int8_t *const in0 = in[0], *const in1 = in[1], *const in2 = in[2], *const in3 = in[3];
    efnn_word *to = strips;
    EFNN_ROLLED
    for (int32_t run = 0; run < conv->runs; run++) {
        int32_t at = run * conv->row_bytes;
        const int32_t end = at + conv->run_bytes;
        EFNN_ROLLED
        do {
            const uint32_t a = efnn_load4(in0 + at), b = efnn_load4(in1 + at);
            to[0] = efnn_add_even(offset, a), to[1] = efnn_add_even(offset, b);
            to[4] = efnn_add_odd(offset, a), to[5] = efnn_add_odd(offset, b);
            const uint32_t c = efnn_load4(in2 + at), d = efnn_load4(in3 + at);
            to[2] = efnn_add_even(offset, c), to[3] = efnn_add_even(offset, d);
            to[6] = efnn_add_odd(offset, c), to[7] = efnn_add_odd(offset, d);
            to += 2 * EFNN_LANES;
        } while ((at += 4) != end);
    }
}

EFNN_INLINE uint32_t widen_pair(uint32_t offset, const int8_t *in) {
    const uint32_t bytes = (uint16_t)efnn_load4(in);
    return efnn_add_even(offset, bytes | bytes << 8);
}

/* Slower, but windows and runs need only be a multiple of two values. */
void efnn_widen_pairs(const efnn_conv_t *conv, const int8_t *const in[EFNN_LANES], uint32_t *strips) {
    const uint32_t offset = efnn_halves(-conv->input_zero_point, -conv->input_zero_point);
    const int8_t *const in0 = in[0], *const in1 = in[1], *const in2 = in[2], *const in3 = in[3];
    efnn_word *to = strips;
    EFNN_ROLLED
    for (int32_t run = 0; run < conv->runs; run++) {
        int32_t at = run * conv->row_bytes;
        const int32_t end = at + conv->run_bytes;
        EFNN_ROLLED
        do {
            to[0] = widen_pair(offset, in0 + at), to[1] = widen_pair(offset, in1 + at);
            to[2] = widen_pair(offset, in2 + at), to[3] = widen_pair(offset, in3 + at);
            to += EFNN_LANES;
        } while ((at += 2) != end);
    }
}

/* Zeroes values `from` to `to` of one lane's strip. */
EFNN_NOINLINE static void clear(const efnn_conv_t *conv, efnn_word *strip, int32_t from, int32_t to) {
    EFNN_ROLLED
    while (from < to) {
        efnn_word *quad = strip + (from >> 2) * 2 * EFNN_LANES;
        if (from & 3 || to - from < 4) {
            const int32_t odd = from & 1, late = from >> 1 & 1;
            const int swapped = conv->quads;
            ((efnn_half *)(quad + (swapped ? odd : late) * EFNN_LANES))[swapped ? late : odd] = 0;
            from++;
            continue;
        }
        EFNN_ROLLED
        do {
            quad[0] = quad[EFNN_LANES] = 0;
            quad += 2 * EFNN_LANES;
        } while ((from += 4) <= to - 4);
    }
}

/* `widen` reads straight past the edges of the input, so that it needs no tests. This puts that right. */
EFNN_NOINLINE static void clear_padding(const efnn_conv_t *conv, efnn_word *strip, int32_t row,
                                        int32_t byte) {
    const int32_t length = conv->run_bytes, inside = efnn_max(conv->row_bytes - byte, 0);
    const int32_t first = efnn_min(efnn_max(-row, 0), conv->runs);
    const int32_t last = efnn_max(efnn_min(conv->height - row, conv->runs), first);
    if (first > 0)
        clear(conv, strip, 0, first * length);
    if (last < conv->runs)
        clear(conv, strip, last * length, conv->runs * length);
    if (byte >= 0 && inside >= conv->used_bytes)
        return;
    EFNN_ROLLED
    for (int32_t at = first * length; at < last * length; at += length) {
        if (byte < 0)
            clear(conv, strip, at, at + efnn_min(-byte, length));
        if (inside < conv->used_bytes)
            clear(conv, strip, at + inside, at + length);
    }
}

/* Leaves the largest sums in the first tiles. Neighbouring lanes are neighbouring columns. */
EFNN_NOINLINE static void pool(const efnn_conv_t *conv, efnn_int *sums) {
    const int32_t rows = conv->pool_rows, across = conv->pool_columns > 1;
    const efnn_int *from = sums, *const end = sums + conv->lane_rows * TILE;
    EFNN_ROLLED
    for (efnn_int *to = sums; to != end; to += TILE) {
        int32_t best[TILE];
        EFNN_UNROLL(8)
        for (int i = 0; i < TILE; i++)
            best[i] = from[i];
        from += TILE;
        EFNN_ROLLED
        for (int32_t row = 1; row < rows; row++, from += TILE) {
            EFNN_UNROLL(8)
            for (int i = 0; i < TILE; i++)
                best[i] = efnn_max(best[i], from[i]);
        }
        if (across) {
            EFNN_UNROLL(4)
            for (int i = 0; i < TILE; i += 2)
                best[i] = best[i + 1] = efnn_max(best[i], best[i + 1]);
        }
        EFNN_UNROLL(8)
        for (int i = 0; i < TILE; i++)
            to[i] = best[i];
    }
}

static void compute_lanes(const efnn_conv_t *conv, efnn_dot_job *job, const efnn_lanes *lanes) {
    const int32_t *biases = conv->requantization.biases;
    job->weights = conv->weights;
    EFNN_ROLLED
    for (int32_t channel = 0; channel < conv->channels; channel += 2) {
        job->biases[0] = biases[channel], job->biases[1] = biases[channel + 1];
        conv->dot(job);
        job->weights += job->steps;
        if (conv->pools_sums)
            pool(conv, job->sums);
        conv->finish(conv, job->sums, lanes, channel);
    }
}

void efnn_conv(const void *parameters, int8_t *arena) {
    const efnn_conv_t *conv = parameters;
    uint32_t *const strips = (uint32_t *)(arena + conv->scratch);
    efnn_dot_job job;
    job.strips = strips;
    job.sums = (int32_t *)strips + conv->runs * conv->run_bytes / 2 * EFNN_LANES;
    job.sums_end = job.sums + conv->lane_rows * conv->pool_rows * TILE;
    job.steps = conv->steps;
    job.strip_skip = (conv->window_steps_apart - conv->steps) * EFNN_LANES * 4;

    int32_t next_row = 0, column = 0;
    do {
        const int8_t *in[EFNN_LANES];
        int32_t rows[EFNN_LANES], bytes[EFNN_LANES];
        efnn_lanes lanes;
        EFNN_ROLLED
        for (int lane = 0; lane < EFNN_LANES; lane++) {
            const int32_t out_row = efnn_min(next_row, conv->rows - conv->lane_rows);
            rows[lane] = out_row * conv->row_step - conv->rows_before;
            bytes[lane] = out_row * conv->byte_step + column * conv->column_step - conv->bytes_before;
            in[lane] = arena + (conv->input + rows[lane] * conv->row_bytes + bytes[lane]);
            lanes.out[lane] = arena + conv->output + out_row * conv->out_row_bytes +
                              (column >> (conv->pool_columns - 1)) * conv->out_pixel_bytes;
            lanes.repeated[lane] = next_row - out_row;
            if (++column == conv->columns)
                column = 0, next_row += conv->lane_rows;
        }
        conv->widen(conv, in, strips);
        EFNN_ROLLED
        for (int lane = 0; lane < EFNN_LANES; lane++)
            if ((rows[lane] | bytes[lane] | (conv->height - conv->runs - rows[lane]) |
                 (conv->row_bytes - conv->used_bytes - bytes[lane])) < 0)
                clear_padding(conv, strips + lane, rows[lane], bytes[lane]);
        compute_lanes(conv, &job, &lanes);
    } while (next_row < conv->rows);
}
