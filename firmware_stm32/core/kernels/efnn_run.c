#include "efnn_math.h"

/* Never inlined, so that the list of steps stays in the image, where profiling and parity read it. */
EFNN_NOINLINE void efnn_run(const efnn_step *steps, int32_t count, int8_t *arena) {
    EFNN_ROLLED
    for (const efnn_step *step = steps; step != steps + count; step++)
        step->kernel(step->parameters, arena);
}
