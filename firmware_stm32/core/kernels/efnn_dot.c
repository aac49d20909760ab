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
 * The M7 issues one MAC a cycle, and a load beside it, unless the load is LDRD or LDM or writes back its
 * address. With plain loads, each just ahead of a MAC that does not need it, a step takes eight cycles. */
/* clang-format off */
#define STEP(unpack, mac, slot, next_weights)     \
    "    sxtb16 r11, r10\n"                       \
         unpack                                   \
         mac("r4", "r12", "r10")                  \
    "    ldr.w lr, [r8, #16 * " slot " + 4]\n"    \
         mac("r0", "r12", "r11")                  \
    "    ldr.w r12, [r8, #16 * " slot " + 8]\n"   \
         mac("r5", "lr", "r10")                   \
         mac("r1", "lr", "r11")                   \
    "    ldr.w lr, [r8, #16 * " slot " + 12]\n"   \
         mac("r6", "r12", "r10")                  \
         mac("r7", "lr", "r10")                   \
    "    ldr.w r10, " next_weights "\n"           \
         mac("r2", "r12", "r11")                  \
    "    ldr.w r12, [r8, #16 * " slot " + 16]\n"  \
         mac("r3", "lr", "r11")
#define START(sum, x, w) "    smuad " sum ", " x ", " w "\n"
#define ADD(sum, x, w)   "    smlad " sum ", " x ", " w ", " sum "\n"

/* A window's first step starts the sums. The rest go in rounds of 16, and the first round is entered part of
 * the way through, with both pointers moved back to suit. The stack holds, at:
 *
 *    0  two biases     8  sums        12  strip_skip   16  sums_end      20  r9 for the first round
 *   24  two words of weights          32  their end    36  r8's move     40  the way into the first round */
#define DOT(unpack, step_bytes, second)                                                  \
    "    push {r4-r11, lr}\n"                                                            \
    "    ldm r0, {r3-r5, r8, r11, r12}\n"                                                \
    "    add r1, r1, r11, lsl #2\n"                                                      \
    "    ldrd r7, r9, [r1]\n"                                                            \
    "    add r10, r1, r12, lsl #2\n"                                                     \
    "    rsb r12, r12, #1\n"                                                             \
    "    and r0, r12, #15\n"            /* the slots that the first round leaves out */  \
    "    rsb r11, r0, #1\n"                                                              \
    "    add r6, r1, r11, lsl #2\n"                                                      \
    "    lsl r11, r11, #4\n"                                                             \
    "    adr.w lr, 2f\n"                                                                 \
    "    movs r1, #" step_bytes "\n"                                                     \
    "    mla r0, r0, r1, lr\n"                                                           \
    "    cmp r12, #0\n"                                                                  \
    "    it eq\n"                       /* With one step, there are no rounds. */        \
    "    addeq r0, #16 * " step_bytes " + 8\n"                                           \
    "    orr r12, r0, #1\n"                                                              \
    "    ldrd r1, r2, [r2]\n"                                                            \
    "    push {r1-r7, r9-r12}\n"                                                         \
    "1:  ldrd r9, r10, [sp, #20]\n"                                                      \
    "    ldr r12, [r8]\n"                                                                \
         STEP(unpack, START, "0", "[sp, #28]")                                           \
    "    ldr r11, [sp, #36]\n"                                                           \
    "    add r8, r11\n"                                                                  \
    "    ldr pc, [sp, #40]\n"                                                            \
    "    .balign 4\n"                                                                    \
    "2:  .irp slot, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"              \
         STEP(unpack, ADD, "\\slot", "[r9, #4 * \\slot + 4]")                            \
    "    .endr\n"                                                                        \
    "    add.w r9, r9, #64\n"                                                            \
    "    add.w r8, r8, #256\n"                                                           \
    "    ldr r11, [sp, #32]\n"                                                           \
    "    cmp r9, r11\n"                                                                  \
    "    bne 2b\n"                                                                       \
    "    ldm sp, {r9-r12, lr}\n"                                                         \
         second("r4", "r0") second("r5", "r1") second("r6", "r2") second("r7", "r3")     \
         FIRST("r0") FIRST("r1") FIRST("r2") FIRST("r3")                                 \
    "    stm r11!, {r0-r7}\n"                                                            \
    "    str r11, [sp, #8]\n"                                                            \
    "    add r8, r12\n"                                                                  \
    "    cmp r11, lr\n"                                                                  \
    "    bne 1b\n"                                                                       \
    "    add sp, #44\n"                                                                  \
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
