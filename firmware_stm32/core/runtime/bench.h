/* Pipelines run for the main loop, away from the live ones: the self-test and the parity channel. Each has a
 * state of its own, so that a host can neither disturb the self-test nor be disturbed by it. */
#ifndef EF_BENCH_H
#define EF_BENCH_H

#include "modbus.h"
#include "registers.h"
#include "selftest.h"

extern ef_selftest ef_bench_selftest;

void ef_parity_read(uint32_t offset, uint32_t count, uint16_t *words);
bool ef_parity_start(uint32_t offset, uint32_t count, const uint16_t *words);
bool ef_parity_feed(uint32_t offset, uint32_t count, const uint16_t *words);

#endif
