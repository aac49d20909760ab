/* Convolution of any size, stride and depth, with one inner loop.
 *
 * The output is cut into short vertical pieces, and four of them, the lanes, are computed together. (A
 * one-dimensional signal runs down the page.) The input under a lane is its strip: a run of bytes from each
 * of a few rows. Laid end to end, the runs make every window one stretch of the strip.
 *
 *   1. `widen` makes the strips int16, less the zero point, with two values in each strips[step][lane].
 *   2. For each pair of channels, `dot` slides the weights down the strips.
 *   3. A fused max pool works on the 32-bit sums, so that only the winners are requantised.
 *   4. `finish` requantises, with whatever else is fused.
 *
 * No lane is ever short: the last piece of a column overlaps the one before, and so do spare lanes. */
#include "efnn_math.h"

#define TILE (2 * EFNN_LANES)

/* Each four values come out in the order 0, 2, 1, 3, which is how SXTAB16 gives them. */
EFNN_INLINE void widen_quad(efnn_word *to, uint32_t offset, const int8_t *in) {
    const uint32_t bytes = efnn_load4(in);
    to[0] = efnn_add_even(offset, bytes), to[EFNN_LANES] = efnn_add_odd(offset, bytes);
}

EFNN_INLINE void widen_pair(efnn_word *to, uint32_t offset, const int8_t *in) {
    const uint32_t bytes = (uint16_t)efnn_load4(in);
    to[0] = efnn_add_even(offset, bytes | bytes << 8);
}

EFNN_INLINE void widen(const efnn_conv_t *conv, const int8_t *const in[EFNN_LANES], efnn_word *to,
                       int32_t width) {
    const uint32_t offset = efnn_halves(-conv->input_zero_point, -conv->input_zero_point);
    const int32_t length = conv->run_bytes;
    const int8_t *ends[EFNN_LANES] = {in[0] + length, in[1] + length, in[2] + length, in[3] + length};
    EFNN_ROLLED
    for (int32_t runs = conv->runs; runs > 0; runs--) {
        int32_t at = -length;
        EFNN_ROLLED
        do {
            EFNN_UNROLL(4)
            for (int lane = 0; lane < EFNN_LANES; lane++)
                if (width == 4)
                    widen_quad(to + lane, offset, ends[lane] + at);
                else
                    widen_pair(to + lane, offset, ends[lane] + at);
            to += width / 2 * EFNN_LANES;
        } while (efnn_advance(&at, width));
        EFNN_UNROLL(4)
        for (int lane = 0; lane < EFNN_LANES; lane++)
            ends[lane] += conv->row_bytes;
    }
}

void efnn_widen_quads(const efnn_conv_t *conv, const int8_t *const in[EFNN_LANES], uint32_t *strips) {
    widen(conv, in, strips, 4);
}

/* Slower, but windows and runs need only be a multiple of two values. */
void efnn_widen_pairs(const efnn_conv_t *conv, const int8_t *const in[EFNN_LANES], uint32_t *strips) {
    widen(conv, in, strips, 2);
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

EFNN_NOINLINE void efnn_pool_sums(const efnn_conv_t *conv, int32_t *sums, int32_t channels) {
    const int32_t rows = conv->pool_rows;
    EFNN_ROLLED
    for (; channels > 0; channels--, sums += EFNN_LANES) {
        const efnn_int *from = sums, *const end = sums + conv->lane_rows * TILE;
        efnn_int *to = sums;
        EFNN_ROLLED
        do {
            int32_t a = from[0], b = from[1], c = from[2], d = from[3];
            const efnn_int *const last = from + (rows - 1) * TILE;
            EFNN_ROLLED
            while (from != last) {
                from += TILE;
                a = efnn_max(a, from[0]), b = efnn_max(b, from[1]), c = efnn_max(c, from[2]),
                d = efnn_max(d, from[3]);
            }
            from += TILE;
            if (conv->pool_columns > 1) /* Neighbouring lanes are neighbouring columns. */
                a = b = efnn_max(a, b), c = d = efnn_max(c, d);
            to[0] = a, to[1] = b, to[2] = c, to[3] = d;
        } while ((to += TILE) != end);
    }
}

/* A job for the tiles from `first` to `end`, leaving out the top and bottom rows of their windows. */
EFNN_NOINLINE static void plan_job(efnn_dot_job *job, const efnn_conv_t *conv, uint32_t *strips,
                                   int32_t first, int32_t end, int32_t top, int32_t bottom) {
    const int32_t run_steps = conv->run_bytes / 2;
    int32_t *const sums = (int32_t *)strips + conv->runs * run_steps * EFNN_LANES;
    job->first_step = top * run_steps;
    job->steps = conv->steps - (top + bottom) * run_steps;
    job->strips = strips + (first * conv->window_steps_apart + job->first_step) * EFNN_LANES;
    job->strip_skip = (conv->window_steps_apart - job->steps) * EFNN_LANES * 4;
    job->sums = sums + first * TILE;
    job->sums_end = sums + end * TILE;
}

/* At the top and bottom of an image, the rows that are padding in all four lanes need no MACs. */
static efnn_dot_job *plan_jobs(efnn_dot_job *job, const efnn_conv_t *conv, uint32_t *strips,
                               const int32_t rows[EFNN_LANES]) {
    const int32_t tiles = conv->lane_rows * conv->pool_rows;
    const int32_t top = -rows[EFNN_LANES - 1], bottom = rows[0] + conv->runs - conv->height;
    const int32_t first = top > 0 && tiles > 2, end = tiles - (bottom > 0 && tiles > 2);
    plan_job(job++, conv, strips, first, end, 0, 0);
    if (first > 0)
        plan_job(job++, conv, strips, 0, first, top, 0);
    if (end < tiles)
        plan_job(job++, conv, strips, end, tiles, 0, bottom);
    return job;
}

EFNN_NOINLINE static void compute_lanes(const efnn_conv_t *conv, const efnn_dot_job *jobs,
                                        const efnn_dot_job *jobs_end, const efnn_lanes *lanes) {
    const uint32_t *weights = conv->weights;
    int32_t channel = 0;
    EFNN_ROLLED
    do {
        const efnn_dot_job *job = jobs;
        EFNN_ROLLED
        do
            conv->dot(job, weights, conv->requantization.biases + channel);
        while (++job != jobs_end);
        weights += conv->steps;
        if (conv->pools_sums)
            efnn_pool_sums(conv, lanes->sums, 2);
        conv->finish(conv, lanes, channel);
    } while ((channel += 2) < conv->channels);
}

void efnn_conv(const void *parameters, int8_t *arena) {
    const efnn_conv_t *conv = parameters;
    uint32_t *const strips = (uint32_t *)(arena + conv->scratch);
    efnn_lanes lanes;
    lanes.sums = (int32_t *)strips + conv->runs * conv->run_bytes / 2 * EFNN_LANES;
    lanes.row_bytes = conv->out_row_bytes;
    lanes.lane_bytes = conv->lane_rows * conv->out_row_bytes;

    int32_t next_row = 0, column = 0;
    do {
        const int8_t *in[EFNN_LANES];
        int32_t rows[EFNN_LANES], bytes[EFNN_LANES];
        efnn_dot_job jobs[3];
        EFNN_ROLLED
        for (int lane = 0; lane < EFNN_LANES; lane++) {
            const int32_t out_row = efnn_min(next_row, conv->rows - conv->lane_rows);
            rows[lane] = out_row * conv->row_step - conv->rows_before;
            bytes[lane] = out_row * conv->byte_step + column * conv->column_step - conv->bytes_before;
            in[lane] = arena + (conv->input + rows[lane] * conv->row_bytes + bytes[lane]);
            lanes.ends[lane] = arena + conv->output + (out_row + conv->lane_rows) * conv->out_row_bytes +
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
        compute_lanes(conv, jobs, plan_jobs(jobs, conv, strips, rows), &lanes);
    } while (next_row < conv->rows);
}
