/* edgefault's int8 kernels: the same bytes out as TFLite Micro, on a Cortex-M7 or any little-endian host.
 *
 * A network is a constant list of steps. Each step is a kernel and its parameters, in which `input`, `output`
 * and `scratch` are offsets into the caller's arena. Kernels keep no state. They may read, and then ignore,
 * bytes beside a tensor; the compiler keeps those inside the arena. */
#ifndef EFNN_H
#define EFNN_H

#include <stdint.h>

typedef void efnn_kernel(const void *parameters, int8_t *arena);

typedef struct {
    efnn_kernel *kernel;
    const void *parameters;
} efnn_step;

void efnn_run(const efnn_step *steps, int32_t count, int8_t *arena);

/* The real factor mantissa * 2^(exponent - 31). */
typedef struct {
    int32_t mantissa, exponent;
} efnn_multiplier;

/* From the sums of a layer with weights to its output. Each array has an entry per channel. */
typedef struct {
    const int32_t *biases, *mantissas;
    const int8_t *exponents;
    const int8_t *table; /* the activation, for -128 to 127; or null */
    int32_t zero_point;
} efnn_requantization;

/* How a window slides over an image of height x width pixels. */
typedef struct {
    int32_t images, height, width, channels, out_height, out_width;
    int32_t size_y, size_x, stride_y, stride_x, dilation_y, dilation_x, before_y, before_x;
} efnn_window;

/* ---- Convolution (efnn_conv.c explains the method) ---- */

#define EFNN_LANES 4

typedef struct efnn_conv_s efnn_conv_t;

/* One pair of channels along the strips. A tile is one position of each lane: sums[tile][channel][lane]. */
typedef struct {
    int32_t *sums;
    int32_t strip_skip; /* bytes from the end of one window to the start of the next */
    const int32_t *sums_end;
    const uint32_t *strips;
    int32_t first_step, steps; /* the part of the weights to use; a step is two values of a window */
} efnn_dot_job;

/* Where the sums of the four lanes go. */
typedef struct {
    int8_t *ends[EFNN_LANES];      /* one row past the last output of each lane */
    int32_t row_bytes, lane_bytes; /* back from there to its last output, and to its first */
    int32_t *sums;
    int32_t repeated[EFNN_LANES]; /* leading outputs that another lane has too */
} efnn_lanes;

typedef void efnn_widen(const efnn_conv_t *conv, const int8_t *const in[EFNN_LANES], uint32_t *strips);
typedef void efnn_dot(const efnn_dot_job *job, const uint32_t *weights, const int32_t biases[2]);
typedef void efnn_finish(const efnn_conv_t *conv, const efnn_lanes *lanes, int32_t channel);

/* out = (a * gain_a + b * gain_b + offset) >> shift, which the compiler has tried on all 65,536 inputs. */
typedef struct {
    int32_t gain_a, gain_b, offset, shift;
} efnn_sum;

/* out = (a - zero_a) * (b - zero_b) * mantissa / 2^(31 + shift) + zero_point, for a shift of 1 to 23. */
typedef struct {
    int32_t zero_a, zero_b, mantissa, shift, zero_point;
} efnn_product;

typedef struct {
    efnn_sum sum;        /* a is the convolution's result */
    int32_t from_output; /* where b is, in bytes after the output */
} efnn_residual;

struct efnn_conv_s {
    efnn_widen *widen;
    efnn_dot *dot;
    efnn_finish *finish;
    const uint32_t *weights; /* [pair of channels][step] */
    const void *fused;       /* an efnn_product for the GLU, or an efnn_residual */
    efnn_requantization requantization;
    int32_t input, output, scratch;
    int32_t height, row_bytes;     /* of the input */
    int32_t runs, run_bytes;       /* the rows of a strip, and the bytes taken from each */
    int32_t used_bytes;            /* of a run; the rest only meet weights of zero */
    int32_t row_step, rows_before; /* a strip's first row is out_row * row_step - rows_before */
    int32_t byte_step, column_step, bytes_before; /* likewise its first byte, from out_row and column */
    int32_t rows, columns;                        /* pooled rows and unpooled columns of the output */
    int32_t out_pixel_bytes, out_row_bytes;
    int16_t input_zero_point, channels, steps, window_steps_apart;
    int16_t lane_rows; /* pooled outputs per strip */
    int16_t pool_rows, pool_columns;
    uint8_t quads, pools_sums;
};

efnn_kernel efnn_conv;
efnn_widen efnn_widen_quads, efnn_widen_pairs;
efnn_dot efnn_dot_packed, efnn_dot_plain;
efnn_finish efnn_finish_plain, efnn_finish_table, efnn_finish_any, efnn_finish_glu, efnn_finish_residual;

/* Leaves the largest sums of each pool window in the first tiles, for one channel of the pair or both. */
void efnn_pool_sums(const efnn_conv_t *conv, int32_t *sums, int32_t channels);

/* Any convolution, slowly: for the rare ones that the other kernels do not take. */
typedef struct {
    const int8_t *weights; /* [filter][y][x][depth] */
    efnn_requantization requantization;
    efnn_window window;
    int32_t input, output, input_zero_point, filters, depth;
} efnn_conv_direct_t;
efnn_kernel efnn_conv_direct;

typedef struct {
    /* Per four channels: their biases; each tap's weights as int16, in the order 0, 2, 1, 3; and each
     * channel's mantissa, rounding term and shift. Biases and weights are doubled. */
    const uint32_t *groups;
    efnn_window window;
    int32_t input, output, scratch, input_zero_point;
} efnn_depthwise_t;
efnn_kernel efnn_depthwise;

/* ---- Matrices ---- */

typedef struct {
    const uint32_t *weights; /* [128 steps][four units][step][pair of units], packed (see efnn_dot.c) */
    efnn_requantization requantization;
    int32_t input, output, scratch, steps, units;
    int16_t input_zero_point, quick; /* quick: the sums and exponents suit efnn_quick */
} efnn_dense_t;
efnn_kernel efnn_dense;

typedef struct {
    int32_t input, zero_point, batch_step, line_step, depth_step; /* a line is a row of A or a column of B */
} efnn_matrix;

typedef struct {
    efnn_matrix a, b;
    efnn_multiplier multiplier;
    int32_t output, scratch, zero_point, batches, rows, columns, depth;
} efnn_matmul_t;
efnn_kernel efnn_matmul;

/* ---- Element by element; the output may be the input ---- */

typedef struct {
    const int8_t *table;
    int32_t input, output, count;
} efnn_lookup_t;
efnn_kernel efnn_lookup;

/* `_flat` kernels pair `count` values of a with as many of b. `_spread` kernels pair each of `lines` values
 * of b with a line of `count` values of a, `step` apart. The two line steps lead from one line to the next.
 */
typedef struct {
    const int8_t *constant_b; /* or null, if b is in the arena */
    int32_t a, b, output, count, lines, step, a_line_step, line_step;
} efnn_operands;

typedef struct {
    efnn_operands operands;
    efnn_sum sum;
} efnn_add_t;
efnn_kernel efnn_add_flat, efnn_add_spread;

typedef struct {
    efnn_operands operands;
    efnn_product product;
} efnn_mul_t;
efnn_kernel efnn_mul_flat, efnn_mul_spread;

/* TFLite Micro's own sequence, flat or spread, for scales that the short ones do not reproduce. */
typedef struct {
    efnn_operands operands;
    efnn_multiplier for_a, for_b, for_output;
    int32_t zero_a, zero_b, zero_point;
    int32_t sign_a, sign_b; /* of the terms of a sum; both 0 for a product */
} efnn_binary_any_t;
efnn_kernel efnn_binary_any;

typedef struct {
    const int32_t *exponentials; /* of 0 to -255 steps; null to work each one out */
    efnn_multiplier multiplier;
    int32_t input, output, scratch, rows, count, radius;
} efnn_softmax_t;
efnn_kernel efnn_softmax;

/* ---- Reductions and pools ---- */

/* From [outer][count][inner] to [outer][inner]. */
typedef struct {
    int32_t input, output, outer, count, inner;
} efnn_reduce_t;
efnn_kernel efnn_reduce_max;

typedef struct {
    efnn_reduce_t shape;
    efnn_multiplier multiplier;
    int32_t offset, zero_point;
} efnn_reduce_sum_t;
efnn_kernel efnn_reduce_sum;

typedef struct {
    efnn_window window;
    int32_t input, output;
} efnn_pool_t;
efnn_kernel efnn_max_pool, efnn_average_pool;

/* ---- Moving values: transposes, slices, joins, padding and broadcasts ---- */

typedef struct {
    const int8_t *constant; /* or null, if the input is in the arena */
    const int32_t *axes;    /* innermost first, each as its length, input step and output step */
    int32_t input, output, axis_count, run_bytes;
} efnn_copy_t;
efnn_kernel efnn_copy;

typedef struct {
    int32_t output, words, value;
} efnn_fill_t;
efnn_kernel efnn_fill;

#endif
