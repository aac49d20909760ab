#include "dsp.h"

uint32_t ef_sqrt(uint32_t value) {
    uint32_t root = 0;
    for (uint32_t bit = 1u << 15; bit; bit >>= 1) {
        if ((root | bit) * (root | bit) <= value) {
            root |= bit;
        }
    }
    return root;
}

static void reverse_order(ef_complex *values, uint32_t points) {
    for (uint32_t index = 0, reversed = 0; index < points; index++) {
        if (index < reversed) {
            ef_complex held = values[index];
            values[index] = values[reversed];
            values[reversed] = held;
        }
        uint32_t bit = points >> 1;
        for (; reversed & bit; bit >>= 1) {
            reversed ^= bit;
        }
        reversed |= bit;
    }
}

void ef_fft(ef_complex *values, uint32_t points, const int16_t *cosine) {
    reverse_order(values, points);
    for (uint32_t half = 1; half < points; half *= 2) {
        for (uint32_t offset = 0; offset < half; offset++) {
            uint32_t angle = offset * (points / 2 / half);
            int32_t turn_re = cosine[angle], turn_im = cosine[angle + points / 4];
            for (ef_complex *a = values + offset; a < values + points; a += 2 * half) {
                ef_complex *b = a + half, kept = *a;
                int32_t re =
                    (int32_t)(((int64_t)b->re * turn_re - (int64_t)b->im * turn_im) >> EF_COSINE_BITS);
                int32_t im =
                    (int32_t)(((int64_t)b->re * turn_im + (int64_t)b->im * turn_re) >> EF_COSINE_BITS);
                *a = (ef_complex){kept.re + re, kept.im + im};
                *b = (ef_complex){kept.re - re, kept.im - im};
            }
        }
    }
}

uint32_t ef_hash(uint32_t hash, const int8_t *bytes, uint32_t count) {
    for (const uint8_t *at = (const uint8_t *)bytes; count >= 4; count -= 4, at += 4) {
        hash =
            hash * 16777619u + (at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24);
    }
    return hash;
}
