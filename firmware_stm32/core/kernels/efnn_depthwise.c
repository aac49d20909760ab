/* Depthwise convolution of four channels at a time. The taps that fall on the image are listed once for each
 * output pixel, so padding costs nothing and any size, stride and dilation takes the same loop. */
#include "efnn_math.h"

#define BIAS_WORDS 4
#define QUICK_WORDS 12

/* Each tap is two offsets in bytes: of its pixel and of its weights. */
static const efnn_int *list_taps(const efnn_window *w, efnn_place place, efnn_int *tap) {
    EFNN_ROLLED
    for (int32_t i = 0, y = place.top; i < w->size_y; i++, y += w->dilation_y) {
        EFNN_ROLLED
        for (int32_t j = 0, x = place.left; j < w->size_x; j++, x += w->dilation_x)
            if (y >= 0 && y < w->height && x >= 0 && x < w->width) {
                *tap++ = place.image + (y * w->width + x) * w->channels;
                *tap++ = 4 * BIAS_WORDS + 8 * (i * w->size_x + j);
            }
    }
    return tap;
}

EFNN_INLINE int8_t requantize(int32_t doubled, const efnn_int *words) {
    const efnn_quick quick = {words[0], words[1], words[2]};
    return (int8_t)efnn_requantize_doubled(doubled, quick);
}

EFNN_NOINLINE static void filter_pixel(const efnn_depthwise_t *layer, const int8_t *in, int8_t *out,
                                       const efnn_int *taps, const efnn_int *taps_end) {
    const uint32_t offset = efnn_halves(-layer->input_zero_point, -layer->input_zero_point);
    const int32_t channels = layer->window.channels;
    const int32_t weight_words = 2 * layer->window.size_y * layer->window.size_x;
    const efnn_int *group = (const efnn_int *)layer->groups;
    EFNN_ROLLED
    for (int32_t next = 0; next < channels; next += 4) {
        const int32_t channel = efnn_min(next, channels - 4); /* A last, short group overlaps. */
        const int8_t *const from = in + channel;
        int32_t a = group[0], b = group[1], c = group[2], d = group[3];
        EFNN_ROLLED
        for (const efnn_int *tap = taps; tap != taps_end; tap += 2) {
            const uint32_t bytes = efnn_load4(from + tap[0]);
            const efnn_word *weights = (const efnn_word *)((const int8_t *)group + tap[1]);
            const uint32_t even = efnn_add_even(offset, bytes), odd = efnn_add_odd(offset, bytes);
            a = efnn_mac_low(even, weights[0], a), c = efnn_mac_high(even, weights[0], c);
            b = efnn_mac_low(odd, weights[1], b), d = efnn_mac_high(odd, weights[1], d);
        }
        group += BIAS_WORDS + weight_words;
        int8_t *const to = out + channel;
        to[0] = requantize(a, group), to[1] = requantize(b, group + 3);
        to[2] = requantize(c, group + 6), to[3] = requantize(d, group + 9);
        group += QUICK_WORDS;
    }
}

void efnn_depthwise(const void *parameters, int8_t *arena) {
    const efnn_depthwise_t *layer = parameters;
    const efnn_window *w = &layer->window;
    efnn_int *const taps = (efnn_int *)(arena + layer->scratch);
    EFNN_ROLLED
    for (int32_t pixel = 0; pixel < w->images * w->out_height * w->out_width; pixel++)
        filter_pixel(layer, arena + layer->input, arena + layer->output + pixel * w->channels, taps,
                     list_taps(w, efnn_place_window(w, pixel), taps));
}
