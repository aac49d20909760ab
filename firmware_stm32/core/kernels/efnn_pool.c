/* Pools of any window, four channels at a time. Padding takes no part. */
#include "efnn_math.h"

/* The part of one window that lies on the image. */
typedef struct {
    const int8_t *corner;
    int32_t rows, columns;
} patch;

static patch find_patch(const efnn_pool_t *layer, const int8_t *arena, int32_t pixel) {
    const efnn_window *w = &layer->window;
    const efnn_place place = efnn_place_window(w, pixel);
    const int32_t top = efnn_max(place.top, 0), left = efnn_max(place.left, 0);
    const patch found = {arena + layer->input + place.image + (top * w->width + left) * w->channels,
                         efnn_min(place.top + w->size_y, w->height) - top,
                         efnn_min(place.left + w->size_x, w->width) - left};
    return found;
}

void efnn_max_pool(const void *parameters, int8_t *arena) {
    const efnn_pool_t *layer = parameters;
    const efnn_window *w = &layer->window;
    const int32_t channels = w->channels, row_bytes = w->width * channels;
    int8_t *out = arena + layer->output;
    EFNN_ROLLED
    for (int32_t pixel = 0; pixel < w->images * w->out_height * w->out_width; pixel++, out += channels) {
        const patch p = find_patch(layer, arena, pixel);
        const int32_t span = p.columns * channels;
        EFNN_ROLLED
        for (int32_t channel = 0; channel < channels; channel += 4) {
            uint32_t best = 0x80808080;
            EFNN_ROLLED
            for (int32_t row = 0; row < p.rows; row++)
                best = efnn_max_columns(p.corner + row * row_bytes + span + channel, span, channels, best);
            efnn_store_up_to4(out + channel, best, channels - channel);
        }
    }
}

EFNN_INLINE uint32_t average(int32_t sum, int32_t count) {
    return (uint8_t)((sum + (sum > 0 ? count >> 1 : -(count >> 1))) / count);
}

void efnn_average_pool(const void *parameters, int8_t *arena) {
    const efnn_pool_t *layer = parameters;
    const efnn_window *w = &layer->window;
    const int32_t channels = w->channels, row_bytes = w->width * channels;
    int8_t *out = arena + layer->output;
    EFNN_ROLLED
    for (int32_t pixel = 0; pixel < w->images * w->out_height * w->out_width; pixel++, out += channels) {
        patch p = find_patch(layer, arena, pixel);
        const int32_t count = p.rows * p.columns;
        if (p.columns == w->width) /* Whole rows are one run. */
            p.rows = 1, p.columns = count;
        EFNN_ROLLED
        for (int32_t channel = 0; channel < channels; channel += 4) {
            int32_t sums[4] = {0, 0, 0, 0};
            EFNN_ROLLED
            for (int32_t row = 0; row < p.rows; row++)
                efnn_sum_columns(p.corner + row * row_bytes + channel, p.columns, channels, sums);
            const uint32_t bytes = average(sums[0], count) | average(sums[1], count) << 8 |
                                   average(sums[2], count) << 16 | average(sums[3], count) << 24;
            efnn_store_up_to4(out + channel, bytes, channels - channel);
        }
    }
}
