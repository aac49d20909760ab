/* Copies runs of bytes from one strided layout to another. */
#include "efnn_math.h"

enum { LENGTH, INPUT_STEP, OUTPUT_STEP, AXIS_WORDS };

EFNN_INLINE void copy_line(const int8_t *in, int8_t *out, const int32_t *axis, int32_t run_bytes) {
    const int32_t input_step = axis[INPUT_STEP], output_step = axis[OUTPUT_STEP];
    EFNN_ROLLED
    for (int32_t left = axis[LENGTH]; left > 0; left--, in += input_step, out += output_step) {
        int32_t at = run_bytes;
        EFNN_ROLLED
        for (; at >= 4; at -= 4)
            efnn_store4(out + at - 4, efnn_load4(in + at - 4));
        EFNN_ROLLED
        while (at-- > 0)
            out[at] = in[at];
    }
}

void efnn_copy(const void *parameters, int8_t *arena) {
    const efnn_copy_t *layer = parameters;
    const int32_t *const outer = layer->axes + AXIS_WORDS, *const end =
                                                               layer->axes + layer->axis_count * AXIS_WORDS;
    int32_t lines = 1;
    EFNN_ROLLED
    for (const int32_t *axis = outer; axis != end; axis += AXIS_WORDS)
        lines *= axis[LENGTH];
    EFNN_ROLLED
    for (int32_t line = 0; line < lines; line++) {
        int32_t from = layer->input, to = layer->output, rest = line;
        EFNN_ROLLED
        for (const int32_t *axis = outer; axis != end; axis += AXIS_WORDS) {
            from += rest % axis[LENGTH] * axis[INPUT_STEP];
            to += rest % axis[LENGTH] * axis[OUTPUT_STEP];
            rest /= axis[LENGTH];
        }
        copy_line((layer->constant ? layer->constant : arena) + from, arena + to, layer->axes,
                  layer->run_bytes);
    }
}

void efnn_fill(const void *parameters, int8_t *arena) {
    const efnn_fill_t *layer = parameters;
    const uint32_t bytes = 0x01010101u * (uint8_t)layer->value;
    efnn_word *const out = (efnn_word *)(arena + layer->output);
    EFNN_ROLLED
    for (int32_t left = layer->words; left > 0; left--)
        out[left - 1] = bytes;
}
