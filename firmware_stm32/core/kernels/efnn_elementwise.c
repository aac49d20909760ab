/* Table look-ups, sums and products, element by element. */
#include "efnn_math.h"

void efnn_lookup(const void *parameters, int8_t *arena) {
    const efnn_lookup_t *layer = parameters;
    const int8_t *const centre = layer->table + 128, *in = arena + layer->input;
    const int8_t *const rounds_end = in + (layer->count & ~3), *const end = in + layer->count;
    int8_t *out = arena + layer->output;
    EFNN_ROLLED
    for (; in != rounds_end; in += 4, out += 4)
        out[0] = centre[in[0]], out[1] = centre[in[1]], out[2] = centre[in[2]], out[3] = centre[in[3]];
    EFNN_ROLLED
    while (in != end)
        *out++ = centre[*in++];
}

EFNN_INLINE const int8_t *operand_b(const efnn_operands *o, const int8_t *arena) {
    return o->constant_b ? o->constant_b : arena + o->b;
}

/* Tensors take whole words of the arena, and constants are padded, so flat kernels round up to four. */
void efnn_add_flat(const void *parameters, int8_t *arena) {
    const efnn_add_t *layer = parameters;
    const efnn_sum sum = layer->sum;
    const int8_t *a = arena + layer->operands.a, *b = operand_b(&layer->operands, arena);
    int8_t *out = arena + layer->operands.output;
    EFNN_ROLLED
    for (const int8_t *const end = a + layer->operands.count; a < end; a += 4, b += 4, out += 4) {
        EFNN_UNROLL(4)
        for (int i = 0; i < 4; i++)
            out[i] = (int8_t)efnn_apply_sum(sum, a[i], b[i]);
    }
}

void efnn_mul_flat(const void *parameters, int8_t *arena) {
    const efnn_mul_t *layer = parameters;
    const efnn_product p = layer->product;
    const efnn_quick quick = efnn_make_quick(p.mantissa, p.shift, p.zero_point);
    const int8_t *a = arena + layer->operands.a, *b = operand_b(&layer->operands, arena);
    int8_t *out = arena + layer->operands.output;
    EFNN_ROLLED
    for (const int8_t *const end = a + layer->operands.count; a < end; a += 4, b += 4, out += 4) {
        EFNN_UNROLL(4)
        for (int i = 0; i < 4; i++)
            out[i] = (int8_t)efnn_requantize_doubled(2 * (a[i] - p.zero_a) * (b[i] - p.zero_b), quick);
    }
}

/* With b fixed for a whole line, either operator starts with one multiply-add. */
void efnn_add_spread(const void *parameters, int8_t *arena) {
    const efnn_add_t *layer = parameters;
    const efnn_operands *o = &layer->operands;
    const efnn_sum sum = layer->sum;
    const int32_t step = o->step, span = o->count * step;
    const int8_t *b = operand_b(o, arena), *const b_end = b + o->lines, *a = arena + o->a + span;
    EFNN_ROLLED
    for (int8_t *out = arena + o->output + span; b != b_end; a += o->a_line_step, out += o->line_step) {
        const int32_t fixed = *b++;
        int32_t at = -span;
        EFNN_ROLLED
        do
            out[at] = (int8_t)efnn_apply_sum(sum, a[at], fixed);
        while (efnn_advance(&at, step));
    }
}

void efnn_mul_spread(const void *parameters, int8_t *arena) {
    const efnn_mul_t *layer = parameters;
    const efnn_operands *o = &layer->operands;
    const efnn_product *p = &layer->product;
    const efnn_quick quick = efnn_make_quick(p->mantissa, p->shift, p->zero_point);
    const int32_t step = o->step, span = o->count * step;
    const int8_t *b = operand_b(o, arena), *const b_end = b + o->lines, *a = arena + o->a + span;
    EFNN_ROLLED
    for (int8_t *out = arena + o->output + span; b != b_end; a += o->a_line_step, out += o->line_step) {
        const int32_t gain = efnn_opaque(2 * (*b++ - p->zero_b)), offset = efnn_opaque(-p->zero_a * gain);
        int32_t at = -span;
        EFNN_ROLLED
        do
            out[at] = (int8_t)efnn_requantize_doubled(a[at] * gain + offset, quick);
        while (efnn_advance(&at, step));
    }
}

EFNN_INLINE int32_t term(int32_t centred, efnn_multiplier m) {
    return efnn_rescale(centred * (1 << 20), m.mantissa, m.exponent);
}

void efnn_binary_any(const void *parameters, int8_t *arena) {
    const efnn_binary_any_t *layer = parameters;
    const efnn_operands *o = &layer->operands;
    const efnn_multiplier m = layer->for_output;
    EFNN_ROLLED
    for (int32_t line = 0; line < efnn_max(o->lines, 1); line++) {
        EFNN_ROLLED
        for (int32_t i = 0, at = 0; i < o->count; i++, at += o->step) {
            const int32_t a = arena[o->a + line * o->a_line_step + at] - layer->zero_a;
            const int32_t b = operand_b(o, arena)[o->lines ? line : i] - layer->zero_b;
            const int32_t result =
                layer->sign_a ? layer->sign_a * term(a, layer->for_a) + layer->sign_b * term(b, layer->for_b)
                              : a * b;
            arena[o->output + line * o->line_step + at] =
                (int8_t)efnn_requantize(result, m.mantissa, m.exponent, layer->zero_point);
        }
    }
}
