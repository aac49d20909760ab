/* The Cortex-M7's DSP instructions, each with its portable twin, and TFLite Micro's rounding. */
#ifndef EFNN_MATH_H
#define EFNN_MATH_H

#include "efnn.h"

#if defined(__GNUC__)
/* The arena is an array of bytes that kernels also use as wider values. */
typedef uint32_t __attribute__((may_alias)) efnn_word;
typedef int32_t __attribute__((may_alias)) efnn_int;
typedef int16_t __attribute__((may_alias)) efnn_half;
typedef struct __attribute__((packed, may_alias)) {
    uint32_t value;
} efnn_unaligned;
#define EFNN_INLINE static inline __attribute__((always_inline))
#define EFNN_NOINLINE __attribute__((noinline))
#else
typedef uint32_t efnn_word;
typedef int32_t efnn_int;
typedef int16_t efnn_half;
typedef struct {
    uint32_t value;
} efnn_unaligned;
#define EFNN_INLINE static inline
#define EFNN_NOINLINE
#endif

#if defined(__GNUC__) && defined(__ARM_ARCH_7EM__)
#define EFNN_DSP 1
#define EFNN_ASSEMBLY __attribute__((naked, noinline, aligned(4)))
#define EFNN_UNUSED __attribute__((unused))
/* Left to itself clang unrolls every loop, which triples the code. */
#define EFNN_PRAGMA(text) _Pragma(#text)
#define EFNN_UNROLL(times) EFNN_PRAGMA(GCC unroll times)
#else
#define EFNN_DSP 0
#define EFNN_UNROLL(times)
#endif
#define EFNN_ROLLED EFNN_UNROLL(1)

EFNN_INLINE int32_t efnn_min(int32_t a, int32_t b) {
    return a < b ? a : b;
}

EFNN_INLINE int32_t efnn_max(int32_t a, int32_t b) {
    return a > b ? a : b;
}

EFNN_INLINE uint32_t efnn_load4(const int8_t *at) {
    return ((const efnn_unaligned *)at)->value;
}

EFNN_INLINE void efnn_store4(int8_t *at, uint32_t bytes) {
    ((efnn_unaligned *)at)->value = bytes;
}

EFNN_INLINE uint32_t efnn_halves(int32_t low, int32_t high) {
    return (uint16_t)low | (uint32_t)high << 16;
}

EFNN_INLINE int32_t efnn_low(uint32_t halves) {
    return (int16_t)halves;
}

EFNN_INLINE int32_t efnn_high(uint32_t halves) {
    return (int32_t)halves >> 16;
}

#if EFNN_DSP

/* Adds bytes 0 and 2 to the two halves. */
EFNN_INLINE uint32_t efnn_add_even(uint32_t halves, uint32_t bytes) {
    uint32_t result;
    __asm__("sxtab16 %0, %1, %2" : "=r"(result) : "r"(halves), "r"(bytes));
    return result;
}

/* Adds bytes 1 and 3 to the two halves. */
EFNN_INLINE uint32_t efnn_add_odd(uint32_t halves, uint32_t bytes) {
    uint32_t result;
    __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(result) : "r"(halves), "r"(bytes));
    return result;
}

/* Bytes 0 and 2 as two halves. */
EFNN_INLINE uint32_t efnn_even(uint32_t bytes) {
    uint32_t result;
    __asm__("sxtb16 %0, %1" : "=r"(result) : "r"(bytes));
    return result;
}

EFNN_INLINE int32_t efnn_mac_halves(uint32_t a, uint32_t b, int32_t sum) {
    __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

EFNN_INLINE uint32_t efnn_max_bytes(uint32_t a, uint32_t b) {
    uint32_t result;
    __asm__("ssub8 %0, %1, %2\n\tsel %0, %1, %2" : "=&r"(result) : "r"(a), "r"(b) : "cc");
    return result;
}

/* sum + a * b / 2^32, rounded. */
EFNN_INLINE int32_t efnn_mac_top(int32_t a, int32_t b, int32_t sum) {
    int32_t result;
    __asm__("smmlar %0, %1, %2, %3" : "=r"(result) : "r"(a), "r"(b), "r"(sum));
    return result;
}

EFNN_INLINE int32_t efnn_leading_zeros(uint32_t x) {
    return __builtin_clz(x);
}

EFNN_INLINE int32_t efnn_saturate(int32_t x) {
    int32_t result;
    __asm__("ssat %0, #8, %1" : "=r"(result) : "r"(x));
    return result;
}

#else

EFNN_INLINE uint32_t efnn_add_even(uint32_t halves, uint32_t bytes) {
    return efnn_halves(efnn_low(halves) + (int8_t)bytes, efnn_high(halves) + (int8_t)(bytes >> 16));
}

EFNN_INLINE uint32_t efnn_add_odd(uint32_t halves, uint32_t bytes) {
    return efnn_add_even(halves, bytes >> 8);
}

EFNN_INLINE uint32_t efnn_even(uint32_t bytes) {
    return efnn_add_even(0, bytes);
}

EFNN_INLINE int32_t efnn_mac_halves(uint32_t a, uint32_t b, int32_t sum) {
    return (int32_t)((uint32_t)sum + (uint32_t)(efnn_low(a) * efnn_low(b) + efnn_high(a) * efnn_high(b)));
}

EFNN_INLINE uint32_t efnn_max_bytes(uint32_t a, uint32_t b) {
    uint32_t result = 0;
    for (int bit = 0; bit < 32; bit += 8)
        result |= (uint32_t)(uint8_t)efnn_max((int8_t)(a >> bit), (int8_t)(b >> bit)) << bit;
    return result;
}

EFNN_INLINE int32_t efnn_mac_top(int32_t a, int32_t b, int32_t sum) {
    return sum + (int32_t)(((int64_t)a * b + 0x80000000) >> 32);
}

EFNN_INLINE int32_t efnn_leading_zeros(uint32_t x) {
    int32_t count = 0;
    for (; x < 0x80000000u; x <<= 1)
        count++;
    return count;
}

EFNN_INLINE int32_t efnn_saturate(int32_t x) {
    return efnn_min(efnn_max(x, -128), 127);
}

#endif

/* x, with its origin hidden. The optimiser would give each array in a loop its own pointer, and run out of
 * registers; hiding the shared offset stops that. */
EFNN_INLINE int32_t efnn_opaque(int32_t x) {
#if EFNN_DSP
    __asm__("" : "+r"(x));
#endif
    return x;
}

/* a * b / 2^31. Halves round up. */
EFNN_INLINE int32_t efnn_multiply(int32_t a, int32_t b) {
    return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
}

/* The same in one instruction, for an `a` under 2^30 in size. */
EFNN_INLINE int32_t efnn_multiply_small(int32_t a, int32_t b) {
    return efnn_mac_top(2 * a, b, 0);
}

/* x / 2^bits, for 1 to 32 bits. Halves round away from zero. */
EFNN_INLINE int32_t efnn_shift_right(int32_t x, int32_t bits) {
    return (((x + (x >> 31)) >> (bits - 1)) + 1) >> 1;
}

/* x * mantissa * 2^(exponent - 31): wraps at 32 bits on the way in, and rounds twice. */
EFNN_INLINE int32_t efnn_rescale(int32_t x, int32_t mantissa, int32_t exponent) {
    if (exponent < 0)
        return efnn_shift_right(efnn_multiply(x, mantissa), -exponent);
    return efnn_multiply((int32_t)((uint32_t)x << exponent), mantissa);
}

EFNN_INLINE int32_t efnn_requantize(int32_t x, int32_t mantissa, int32_t exponent, int32_t zero_point) {
    return efnn_saturate((int32_t)((uint32_t)efnn_rescale(x, mantissa, exponent) + (uint32_t)zero_point));
}

/* One channel's output from its sum, bias included. */
EFNN_INLINE int8_t efnn_output(const efnn_requantization *r, int32_t channel, int32_t sum) {
    const int32_t value = efnn_requantize(sum, r->mantissas[channel], r->exponents[channel], r->zero_point);
    return r->table ? r->table[value + 128] : (int8_t)value;
}

/* efnn_requantize in four instructions, for the usual exponents of -1 to -23. Doubling the input turns
 * SMMLAR's rounding into the first of the two; its addend brings the second, and the zero point. */
typedef struct {
    int32_t mantissa, addend, shift;
} efnn_quick;

EFNN_INLINE efnn_quick efnn_make_quick(int32_t mantissa, int32_t shift, int32_t zero_point) {
    const efnn_quick quick = {mantissa, (int32_t)((uint32_t)(2 * zero_point + 1) << (shift - 1)), shift};
    return quick;
}

EFNN_INLINE int32_t efnn_requantize_doubled(int32_t doubled, efnn_quick quick) {
    return efnn_saturate((efnn_mac_top(doubled, quick.mantissa, quick.addend) + (doubled >> 31)) >>
                         quick.shift);
}

/* Loops count an offset up to zero from the end of their arrays, so that it is the counter too. */
EFNN_INLINE int efnn_advance(int32_t *at, int32_t step) {
    *at = efnn_opaque(*at) + step;
    return *at != 0;
}

EFNN_INLINE int32_t efnn_apply_sum(efnn_sum sum, int32_t a, int32_t b) {
    const uint32_t of_b = (uint32_t)b * (uint32_t)sum.gain_b + (uint32_t)sum.offset;
    return efnn_saturate((int32_t)((uint32_t)a * (uint32_t)sum.gain_a + of_b) >> sum.shift);
}

/* Where the window of one output pixel starts. `image` is in bytes. */
typedef struct {
    int32_t image, top, left;
} efnn_place;

EFNN_INLINE efnn_place efnn_place_window(const efnn_window *w, int32_t pixel) {
    const int32_t row = pixel / w->out_width;
    const efnn_place place = {row / w->out_height * w->height * w->width * w->channels,
                              row % w->out_height * w->stride_y - w->before_y,
                              pixel % w->out_width * w->stride_x - w->before_x};
    return place;
}

/* Adds to sums[0..3] four neighbouring columns of `count` rows. 256 bytes always fit a 16-bit sum. */
EFNN_INLINE void efnn_sum_columns(const int8_t *in, int32_t count, int32_t row_bytes, int32_t sums[4]) {
    EFNN_ROLLED
    for (; count > 0; count -= 256) {
        const int32_t rows = efnn_min(count, 256);
        uint32_t even = 0, odd = 0;
        int32_t at = -rows * row_bytes;
        in -= at;
        EFNN_ROLLED
        do {
            const uint32_t bytes = efnn_load4(in + at);
            even = efnn_add_even(even, bytes), odd = efnn_add_odd(odd, bytes);
        } while (efnn_advance(&at, row_bytes));
        sums[0] += efnn_low(even), sums[1] += efnn_low(odd);
        sums[2] += efnn_high(even), sums[3] += efnn_high(odd);
    }
}

/* The largest, byte by byte, of `best` and the words every `step` bytes over the `span` bytes before `end`.
 */
EFNN_INLINE uint32_t efnn_max_columns(const int8_t *end, int32_t span, int32_t step, uint32_t best) {
    EFNN_ROLLED
    for (int32_t at = -span; at; at = efnn_opaque(at) + step)
        best = efnn_max_bytes(best, efnn_load4(end + at));
    return best;
}

/* Stores the first `count` bytes of the four, or all of them. */
EFNN_INLINE void efnn_store_up_to4(int8_t *at, uint32_t bytes, int32_t count) {
    if (count >= 4) {
        efnn_store4(at, bytes);
        return;
    }
    EFNN_ROLLED
    for (; count > 0; count--, bytes >>= 8)
        *at++ = (int8_t)bytes;
}

#endif
