/* The inner loop of every convolution: two channels at four positions, 16 MACs a step.
 *
 * A word of weights holds two weights of each channel. `plain` keeps them as bytes, and unpacks twice.
 * `packed` stores each half as 256 * second + first, multiplies by it as it stands, and takes the first
 * channel's sum back out at the end. That saves an instruction a step, but needs the second channel's sum to
 * fit 24 bits, which the compiler proves from the weights.
 *
 * Both write 2 * sum + bias; the biases come doubled. Both read one word past the weights. */
#include "efnn_math.h"

#if EFNN_DSP

/* Every register is in use, which no compiler manages:
 *
 *   r0-r3, r4-r7   sums of the first and the second channel      r8, r9     strips and weights
 *   r10, r11       weights of the second and the first channel   r12, lr    values of two lanes
 *
 * The M7 issues one MAC a cycle and can pair it with a load, but not with LDRD or LDM. So the loads are
 * single, and each is two MACs ahead of its use. */
/* clang-format off */
#define STEP(unpack, mac)                   \
    "    sxtb16 r11, r10\n"                 \
         unpack                             \
         mac("r4", "r12", "r10")            \
         mac("r0", "r12", "r11")            \
    "    ldr.w r12, [r8, #8]\n"             \
         mac("r5", "lr", "r10")             \
         mac("r1", "lr", "r11")             \
    "    ldr.w lr, [r8, #12]\n"             \
         mac("r6", "r12", "r10")            \
         mac("r7", "lr", "r10")             \
    "    ldr.w r10, [r9], #4\n"             \
         mac("r2", "r12", "r11")            \
    "    ldr.w r12, [r8, #16]!\n"           \
         mac("r3", "lr", "r11")             \
    "    ldr.w lr, [r8, #4]\n"
#define START(sum, x, w) "    smuad " sum ", " x ", " w "\n"
#define ADD(sum, x, w)   "    smlad " sum ", " x ", " w ", " sum "\n"

/* The stack holds two biases, sums, strip_skip, sums_end, the weights, their end and the way into the loop. */
#define DOT(unpack, step_bytes, second)                                                           \
    "    push {r4-r11, lr}\n"                                                                     \
    "    ldm r0, {r3-r5, r8-r10}\n"                                                               \
    "    add r6, r1, r9, lsl #2\n"                                                                \
    "    ldrd r1, r2, [r2]\n"                                                                     \
    "    add r7, r6, r10, lsl #2\n"                                                               \
    "    adds r7, #4\n"                                                                           \
    "    rsbs r0, r10, #1\n"                /* The first step stands before the loop. */          \
    "    ite eq\n"                                                                                \
    "    moveq r0, #16\n"                                                                         \
    "    andne r0, r0, #15\n"               /* steps to leave out of the first round */           \
    "    adr.w r9, 2f\n"                                                                          \
    "    mov r10, #" step_bytes "\n"                                                              \
    "    mla r9, r0, r10, r9\n"                                                                   \
    "    orr r9, r9, #1\n"                                                                        \
    "    push {r1-r7, r9}\n"                                                                      \
    "1:  ldr r9, [sp, #20]\n"                                                                     \
    "    ldr r12, [r8]\n"                                                                         \
    "    ldr r10, [r9], #4\n"                                                                     \
    "    ldr lr, [r8, #4]\n"                                                                      \
         STEP(unpack, START)                                                                      \
    "    ldr pc, [sp, #28]\n"                                                                     \
    "    .balign 4\n"                                                                             \
    "2:  .rept 16\n"                                                                              \
         STEP(unpack, ADD)                                                                        \
    "    .endr\n"                                                                                 \
    "    ldr r11, [sp, #24]\n"                                                                    \
    "    cmp r9, r11\n"                                                                           \
    "    bne 2b\n"                                                                                \
    "    ldm sp, {r9-r12, lr}\n"            /* two biases, sums, strip_skip, sums_end */          \
         second("r4", "r0") second("r5", "r1") second("r6", "r2") second("r7", "r3")              \
         FIRST("r0") FIRST("r1") FIRST("r2") FIRST("r3")                                          \
    "    stm r11!, {r0-r7}\n"                                                                     \
    "    str r11, [sp, #8]\n"                                                                     \
    "    add r8, r12\n"                                                                           \
    "    cmp r11, lr\n"                                                                           \
    "    bne 1b\n"                                                                                \
    "    add sp, #32\n"                                                                           \
    "    pop {r4-r11, pc}\n"
#define FIRST(sum)                "    add " sum ", r9, " sum ", lsl #1\n"
#define SECOND_PLAIN(sum, first)  "    add " sum ", r10, " sum ", lsl #1\n"
#define SECOND_PACKED(sum, first) "    subs " sum ", " sum ", " first "\n" \
                                  "    add " sum ", r10, " sum ", asr #7\n"
/* clang-format on */

EFNN_ASSEMBLY void efnn_dot_packed(EFNN_UNUSED const efnn_dot_job *job, EFNN_UNUSED const uint32_t *weights,
                                   EFNN_UNUSED const int32_t biases[2]) {
    __asm__(DOT("", "56", SECOND_PACKED));
}

EFNN_ASSEMBLY void efnn_dot_plain(EFNN_UNUSED const efnn_dot_job *job, EFNN_UNUSED const uint32_t *weights,
                                  EFNN_UNUSED const int32_t biases[2]) {
    __asm__(DOT("    sxtb16 r10, r10, ror #8\n", "60", SECOND_PLAIN));
}

#else

/* A step is eight int16 in a row, which is one vector. */
EFNN_INLINE void dot(const efnn_dot_job *job, const uint32_t *words, const int32_t biases[2], int packed) {
    const efnn_half *strips = (const efnn_half *)job->strips;
    const efnn_half *const weights = (const efnn_half *)(words + job->first_step);
    const int32_t steps = job->steps;
    for (efnn_int *sums = job->sums; sums != job->sums_end; sums += 2 * EFNN_LANES) {
        int32_t first[2 * EFNN_LANES] = {0}, second[2 * EFNN_LANES] = {0};
        for (int32_t step = 0; step < steps; step++, strips += 2 * EFNN_LANES)
            for (int i = 0; i < 2 * EFNN_LANES; i++) {
                const int32_t both = weights[2 * step + i % 2], low = (int8_t)both;
                first[i] += strips[i] * low;
                second[i] += strips[i] * ((packed ? both - low : both) >> 8);
            }
        for (int lane = 0; lane < EFNN_LANES; lane++) {
            sums[lane] = 2 * (first[2 * lane] + first[2 * lane + 1]) + biases[0];
            sums[EFNN_LANES + lane] = 2 * (second[2 * lane] + second[2 * lane + 1]) + biases[1];
        }
        strips += job->strip_skip / 2;
    }
}

void efnn_dot_packed(const efnn_dot_job *job, const uint32_t *weights, const int32_t biases[2]) {
    dot(job, weights, biases, 1);
}

void efnn_dot_plain(const efnn_dot_job *job, const uint32_t *weights, const int32_t biases[2]) {
    dot(job, weights, biases, 0);
}

#endif
