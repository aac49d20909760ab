#include "bench.h"

#include "models.h"
#include "port.h"

static const ef_pipeline *const pipelines[] = EF_PIPELINES;
static ef_any_arena arena;
static ef_any_state selftest_state, parity_state;

ef_selftest ef_bench_selftest = {.state = &selftest_state, .arena = (int8_t *)&arena};

static struct {
    const ef_pipeline *pipeline; /* null until a host starts one */
    uint32_t model, fed, decisions, cycles;
    ef_any_decision decision;
} parity;

typedef char
    decision_fits_its_registers[sizeof(ef_any_decision) <= sizeof(((reg_parity *)0)->decision) ? 1 : -1];

void ef_parity_read(uint32_t offset, uint32_t count, uint16_t *words) {
    if (!parity.pipeline)
        return;
    reg_parity registers = {
        .model = (uint16_t)parity.model,
        .fed = reg_u32_of(parity.fed),
        .needed = reg_u32_of(parity.pipeline->needed(&parity_state)),
        .decisions = reg_u32_of(parity.decisions),
        .cycles = reg_u32_of(parity.cycles),
        .decision_bytes = (uint16_t)parity.pipeline->decision_bytes,
    };
    ef_modbus_pack(&parity.decision, parity.pipeline->decision_bytes, registers.decision);
    ef_modbus_copy(&registers, offset, count, words);
}

bool ef_parity_start(uint32_t offset, uint32_t count, const uint16_t *words) {
    if (offset != 0 || count != 1 || words[0] >= EF_MODELS)
        return false;
    parity.model = words[0];
    parity.pipeline = pipelines[parity.model];
    parity.fed = parity.decisions = parity.cycles = 0;
    parity.decision = (ef_any_decision){0};
    parity.pipeline->reset(&parity_state);
    return true;
}

bool ef_parity_feed(uint32_t offset, uint32_t count, const uint16_t *words) {
    const ef_pipeline *pipeline = parity.pipeline;
    if (!pipeline || offset != 0 || count < 2 || (count - 1) % pipeline->channels)
        return false;
    uint32_t frames = (count - 1) / pipeline->channels;
    if (words[0] == (uint16_t)(parity.fed - frames))
        return true; /* sent again, because our reply was lost */
    if (words[0] != (uint16_t)parity.fed || frames > pipeline->needed(&parity_state))
        return false;
    pipeline->feed(&parity_state, (const int16_t *)words + 1, frames);
    parity.fed += frames;
    if (pipeline->needed(&parity_state) == 0) {
        uint32_t began = port_cycles();
        pipeline->decide(&parity_state, (int8_t *)&arena, &parity.decision);
        parity.cycles = port_cycles() - began;
        parity.decisions++;
    }
    return true;
}
