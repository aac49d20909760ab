/* Integer signal processing that the front ends share. Twin of edgefault/reference/dsp.py. */
#ifndef EF_DSP_H
#define EF_DSP_H

#include <stdint.h>

#define EF_POSITION_BITS 16    /* fraction of a sample position */
#define EF_INTERPOLATED_BITS 2 /* fraction of an interpolated value */
#define EF_COSINE_BITS 14
#define EF_COMPAND_KNEE 32

static inline int32_t ef_abs(int32_t value) {
    return value < 0 ? -value : value;
}

static inline int32_t ef_clamp(int32_t value, int32_t low, int32_t high) {
    return value < low ? low : value > high ? high : value;
}

static inline int8_t ef_int8(int32_t value) {
    return (int8_t)ef_clamp(value, -128, 127);
}

/* 16 log2(value), straight between powers of two. value >= 1. */
static inline int32_t ef_log2(uint32_t value) {
    int32_t zeros = __builtin_clz(value);
    return (31 - zeros) * 16 + (int32_t)(value << zeros >> 27 & 15);
}

/* Linear near zero and logarithmic beyond the knee, so that int8 resolves both. */
static inline int8_t ef_compand(int32_t value) {
    int32_t size = ef_log2((uint32_t)ef_abs(value) + EF_COMPAND_KNEE) - ef_log2(EF_COMPAND_KNEE);
    return ef_int8(value < 0 ? -size : size);
}

/* Catmull-Rom interpolation between b and c; fraction is in 256ths. */
static inline int32_t ef_cubic(int32_t a, int32_t b, int32_t c, int32_t d, int32_t fraction) {
    const int32_t one = 1 << EF_INTERPOLATED_BITS;
    int32_t sum = one * (3 * (b - c) + d - a);
    sum = (sum * fraction >> 8) + one * (2 * a - 5 * b + 4 * c - d);
    sum = (sum * fraction >> 8) + one * (c - a);
    return (sum * fraction >> 9) + one * b;
}

typedef struct {
    int32_t re, im;
} ef_complex;

uint32_t ef_sqrt(uint32_t value);

/* In place and unscaled. `cosine` holds one turn in `points` steps; `points` is a power of two. */
void ef_fft(ef_complex *values, uint32_t points, const int16_t *cosine);

/* Folds whole little-endian words into a running hash. */
uint32_t ef_hash(uint32_t hash, const int8_t *bytes, uint32_t count);

#endif
