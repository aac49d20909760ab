/* Checks the stack, the code and weights, and each pipeline's answer to a known signal. It goes in steps of
 * at most a decision each, so that the main loop keeps turning. */
#ifndef EF_SELFTEST_H
#define EF_SELFTEST_H

#include <stdint.h>

typedef enum {
    EF_SELFTEST_RUNNING,
    EF_SELFTEST_PASSED,
    EF_SELFTEST_LOW_STACK,
    EF_SELFTEST_BAD_CODE,
    EF_SELFTEST_WRONG_ANSWER
} ef_selftest_result;

typedef struct {
    /* Large enough for every pipeline. Others may use the arena between steps, but not the state. */
    void *state;
    int8_t *arena;
    uint32_t region, model, progress, decisions, crc;
} ef_selftest;

void ef_selftest_restart(ef_selftest *test);
/* Restart after any result but EF_SELFTEST_RUNNING. */
ef_selftest_result ef_selftest_step(ef_selftest *test);

#endif
