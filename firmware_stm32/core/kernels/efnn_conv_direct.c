/* Convolution straight from its definition, with groups, dilation, and sums that wrap at 32 bits. */
#include "efnn_math.h"

static uint32_t sum_window(const efnn_conv_direct_t *conv, const int8_t *image, const int8_t *weights,
                           int32_t top, int32_t left) {
    const efnn_window *w = &conv->window;
    uint32_t sum = 0;
    EFNN_ROLLED
    for (int32_t i = 0, y = top; i < w->size_y; i++, y += w->dilation_y) {
        EFNN_ROLLED
        for (int32_t j = 0, x = left; j < w->size_x; j++, x += w->dilation_x, weights += conv->depth) {
            if (y < 0 || y >= w->height || x < 0 || x >= w->width)
                continue;
            const int8_t *pixel = image + (y * w->width + x) * w->channels;
            EFNN_ROLLED
            for (int32_t c = 0; c < conv->depth; c++)
                sum += (uint32_t)((pixel[c] - conv->input_zero_point) * weights[c]);
        }
    }
    return sum;
}

void efnn_conv_direct(const void *parameters, int8_t *arena) {
    const efnn_conv_direct_t *conv = parameters;
    const efnn_window *w = &conv->window;
    const int32_t group_filters = conv->filters / (w->channels / conv->depth);
    const int32_t filter_bytes = w->size_y * w->size_x * conv->depth;
    int8_t *out = arena + conv->output;
    EFNN_ROLLED
    for (int32_t pixel = 0; pixel < w->images * w->out_height * w->out_width; pixel++) {
        const efnn_place place = efnn_place_window(w, pixel);
        EFNN_ROLLED
        for (int32_t filter = 0; filter < conv->filters; filter++) {
            const int8_t *image = arena + conv->input + place.image + filter / group_filters * conv->depth;
            uint32_t sum =
                sum_window(conv, image, conv->weights + filter * filter_bytes, place.top, place.left);
            sum += (uint32_t)conv->requantization.biases[filter];
            *out++ = efnn_output(&conv->requantization, filter, (int32_t)sum);
        }
    }
}
