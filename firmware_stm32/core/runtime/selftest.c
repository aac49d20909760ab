#include "selftest.h"

#include "crc.h"
#include "models.h"
#include "port.h"

#define CRC_STEP_BYTES 4096u
#define LEAST_SPARE_STACK_BYTES 256u
#define FEED_SAMPLES 96u

static const ef_pipeline *const pipelines[] = EF_PIPELINES;
static const uint32_t known_crcs[] = EF_KNOWN_CRCS;
static const int16_t known_signal[] = EF_KNOWN_SIGNAL;

static void next_check(ef_selftest *test, uint32_t *index) {
    ++*index;
    test->progress = test->decisions = test->crc = 0;
}

void ef_selftest_restart(ef_selftest *test) {
    *test = (ef_selftest){.state = test->state, .arena = test->arena};
}

static ef_selftest_result check_code(ef_selftest *test, const port_region *region) {
    uint32_t bytes = region->bytes - test->progress;
    bytes = bytes < CRC_STEP_BYTES ? bytes : CRC_STEP_BYTES;
    test->crc = ef_crc32(test->crc, region->start + test->progress, bytes);
    test->progress += bytes;
    if (test->progress == region->bytes) {
        if (test->crc != region->crc32)
            return EF_SELFTEST_BAD_CODE;
        next_check(test, &test->region);
    }
    return EF_SELFTEST_RUNNING;
}

static void feed_known_signal(ef_selftest *test, const ef_pipeline *pipeline) {
    int16_t samples[FEED_SAMPLES];
    uint32_t frames = FEED_SAMPLES / pipeline->channels, needed = pipeline->needed(test->state);
    frames = frames < needed ? frames : needed;
    for (uint32_t i = 0; i < frames * pipeline->channels; i++)
        samples[i] = known_signal[test->progress++ % (sizeof known_signal / sizeof known_signal[0])];
    pipeline->feed(test->state, samples, frames);
}

static ef_selftest_result check_answer(ef_selftest *test) {
    const ef_pipeline *pipeline = pipelines[test->model];
    if (test->progress == 0)
        pipeline->reset(test->state);
    if (pipeline->needed(test->state)) {
        feed_known_signal(test, pipeline);
        return EF_SELFTEST_RUNNING;
    }
    ef_any_decision decision = {0};
    pipeline->decide(test->state, test->arena, &decision);
    test->crc = ef_crc32(test->crc, &decision, pipeline->decision_bytes);
    if (++test->decisions == EF_KNOWN_DECISIONS) {
        if (test->crc != known_crcs[test->model])
            return EF_SELFTEST_WRONG_ANSWER;
        next_check(test, &test->model);
    }
    return EF_SELFTEST_RUNNING;
}

ef_selftest_result ef_selftest_step(ef_selftest *test) {
    const port_region *region = port_code_region(test->region);
    if (region)
        return check_code(test, region);
    if (test->model < EF_MODELS)
        return check_answer(test);
    return port_stack_spare_bytes() < LEAST_SPARE_STACK_BYTES ? EF_SELFTEST_LOW_STACK : EF_SELFTEST_PASSED;
}
