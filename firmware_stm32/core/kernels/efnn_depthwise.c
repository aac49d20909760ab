/* Depthwise convolution of four channels at a time. It works from a list of the taps that fall on the image,
 * so padding costs nothing, and any size, stride and dilation takes the same loop. */
#include "efnn_math.h"

#define BIAS_WORDS 4
#define QUICK_WORDS 12

/* Some groups of four channels, at one pixel. */
typedef struct {
    const int32_t *taps_end;
    const int8_t *in;
    const uint32_t *groups;
    uint32_t offset;      /* less the input's zero point, in both halves */
    const int32_t *taps;  /* each two offsets in bytes: of its pixel in `in`, and of its weights in a group */
    int32_t weight_bytes; /* of a group, with its biases */
    int8_t *out;
    const int8_t *out_end;
} job;

#if EFNN_DSP

/* r0-r3 are the sums, r4 the next tap, and r5-r7 `in`, the group and `offset`. The stack holds the rest of
 * the job and the way into the loop, which is unrolled nine times. */
/* clang-format off */
#define OUTPUT(sum)                         \
    "    ldm r6!, {r8-r10}\n"               \
    "    smmlar r8, " sum ", r8, r9\n"      \
    "    add r8, r8, " sum ", asr #31\n"    \
    "    asr r8, r8, r10\n"                 \
    "    ssat r8, #8, r8\n"                 \
    "    strb r8, [r11], #1\n"

EFNN_ASSEMBLY static void filter(EFNN_UNUSED const job *j) {
    __asm__("    push {r4-r11, lr}\n"
            "    ldm r0, {r4-r11}\n"
            "    mov lr, r4\n"
            "    sub r0, r4, r8\n"
            "    subs r0, #8\n"             /* 8 * (taps - 1) */
            "    movs r1, #72\n"
            "    udiv r2, r0, r1\n"
            "    mls r0, r1, r2, r0\n"
            "    rsb r0, r0, #64\n"         /* 8 * the taps to leave out of the first round */
            "    adr.w r12, 2f\n"
            "    add r0, r0, r0, lsl #2\n"  /* A tap is 40 bytes of code. */
            "    add r12, r0\n"
            "    orr r12, r12, #1\n"
            "    push {r8-r12}\n"
            "1:  ldm r6, {r0-r3}\n"
            "    ldr r4, [sp]\n"
            "    ldr pc, [sp, #16]\n"
            "    .balign 4\n"
            "2:  .rept 9\n"
            "    ldrd r8, r9, [r4], #8\n"
            "    add.w r9, r6, r9\n"
            "    ldr.w r8, [r5, r8]\n"
            "    ldrd r11, r12, [r9]\n"
            "    sxtab16 r10, r7, r8\n"
            "    sxtab16 r8, r7, r8, ror #8\n"
            "    smlabb r0, r10, r11, r0\n"
            "    smlatt r2, r10, r11, r2\n"
            "    smlabb r1, r8, r12, r1\n"
            "    smlatt r3, r8, r12, r3\n"
            "    .endr\n"
            "    cmp r4, lr\n"
            "    bne 2b\n"
            "    ldm sp, {r4, r8, r11, r12}\n"
            "    add r6, r8\n"
                 OUTPUT("r0") OUTPUT("r1") OUTPUT("r2") OUTPUT("r3")
            "    str r11, [sp, #8]\n"
            "    adds r5, #4\n"
            "    cmp r11, r12\n"
            "    bne 1b\n"
            "    add sp, #20\n"
            "    pop {r4-r11, pc}\n");
}
/* clang-format on */

#else

static void filter(const job *j) {
    const int8_t *in = j->in, *group = (const int8_t *)j->groups;
    for (int8_t *out = j->out; out != j->out_end; in += 4, group += j->weight_bytes + 4 * QUICK_WORDS)
        for (int i = 0; i < 4; i++) {
            int32_t sum = ((const efnn_int *)group)[i];
            for (const efnn_int *tap = j->taps; tap != j->taps_end; tap += 2)
                sum += (in[tap[0] + i] + efnn_low(j->offset)) *
                       ((const efnn_half *)(group + tap[1]))[i % 2 * 2 + i / 2];
            const efnn_int *words = (const efnn_int *)(group + j->weight_bytes) + 3 * i;
            const efnn_quick quick = {words[0], words[1], words[2]};
            *out++ = (int8_t)efnn_requantize_doubled(sum, quick);
        }
}

#endif

EFNN_NOINLINE static const int32_t *list_taps(const efnn_window *w, const efnn_place *place, efnn_int *tap) {
    const uint32_t width = (uint32_t)w->width;
    const int32_t channels = w->channels, size_x = w->size_x, dilation_x = w->dilation_x;
    EFNN_ROLLED
    for (int32_t i = 0, y = place->top; i < w->size_y; i++, y += w->dilation_y) {
        if (y < 0 || y >= w->height)
            continue;
        const int32_t row = place->image + y * w->width * channels,
                      end = 4 * BIAS_WORDS + 8 * (i + 1) * size_x;
        EFNN_ROLLED
        for (int32_t x = place->left, weights = end - 8 * size_x; weights != end;
             weights += 8, x += dilation_x)
            if ((uint32_t)x < width)
                *tap++ = row + x * channels, *tap++ = weights;
    }
    return tap;
}

/* Needs at least four channels, and a tap on the image for every output. */
void efnn_depthwise(const void *parameters, int8_t *arena) {
    const efnn_depthwise_t *layer = parameters;
    const efnn_window *w = &layer->window;
    const int32_t channels = w->channels, whole = channels & ~3;
    const int32_t last_inside = w->width - 1 - (w->size_x - 1) * w->dilation_x;
    efnn_int *const taps = (efnn_int *)(arena + layer->scratch);
    job j;
    j.offset = efnn_halves(-layer->input_zero_point, -layer->input_zero_point);
    j.taps = taps;
    j.weight_bytes = 4 * BIAS_WORDS + 8 * w->size_y * w->size_x;
    EFNN_ROLLED
    for (int32_t pixel = 0; pixel < w->images * w->out_height * w->out_width; pixel += w->out_width) {
        efnn_place place = efnn_place_window(w, pixel);
        int8_t *out = arena + layer->output + pixel * channels, *const row_end =
                                                                    out + w->out_width * channels;
        const int8_t *in = 0;
        int inside = 0;
        EFNN_ROLLED
        for (; out != row_end; out += channels, place.left += w->stride_x) {
            const int was_inside = inside;
            inside = place.left >= 0 && place.left <= last_inside;
            if (inside && was_inside) /* The same taps, one stride on. */
                in += w->stride_x * channels;
            else
                in = arena + layer->input, j.taps_end = list_taps(w, &place, taps);
            j.in = in, j.groups = layer->groups, j.out = out, j.out_end = out + whole;
            filter(&j);
            if (whole < channels) { /* The last group overlaps the one before. */
                j.groups += whole / 4 * (j.weight_bytes / 4 + QUICK_WORDS);
                j.in += channels - 4, j.out += channels - 4, j.out_end = j.out + 4;
                filter(&j);
            }
        }
    }
}
