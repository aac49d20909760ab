#include "ftu.h"
#include "locate.h"

#define WINDOW_FRAMES (4u * EF_CYCLE_FRAMES)
#define EVERY_FRAMES (10u * EF_CYCLE_FRAMES)
#define LIVE_VOLTS (FTU_FULL_SCALE_V * (EF_NOMINAL_COUNTS / 64u) / 1024u) /* half the nominal peak */
#define MOST_STEP_ERROR (EF_NOMINAL_STEP / 40u) /* between the 2% that is tracked and the tracker's limit */
#define WRONG_MAINS_READINGS 5u                 /* a fault upsets one or two */

ftu_readings readings;
static uint64_t read_at;
static uint32_t wrong_readings;

/* Without the offset, in 256ths of a count. */
static uint32_t rms_of(const int16_t *samples, uint32_t count) {
    int64_t sum = 0, squares = 0;
    for (uint32_t i = 0; i < count; i++, samples += EF_CHANNELS) {
        sum += *samples;
        squares += *samples * *samples;
    }
    uint64_t variance = ((uint64_t)(squares * count - sum * sum) << 8) / count / count << 8;
    uint32_t halvings = 0;
    for (; variance > INT32_MAX; variance >>= 2)
        halvings++;
    return ef_sqrt((uint32_t)variance) << halvings;
}

ftu_rms metering_rms(const int16_t *frames, uint32_t count) {
    ftu_rms rms;
    for (uint32_t phase = 0; phase < 3; phase++) {
        rms.volts[phase] = (uint32_t)((uint64_t)rms_of(frames + phase, count) * FTU_FULL_SCALE_V >> 23);
        rms.milliamps[phase] =
            (uint32_t)((uint64_t)rms_of(frames + 3 + phase, count) * FTU_FULL_SCALE_MA >> 23);
    }
    return rms;
}

bool metering_poll(void) {
    static int16_t window[WINDOW_FRAMES * EF_CHANNELS];
    uint64_t now = acquisition_frames();
    if (now - read_at < EVERY_FRAMES || !acquisition_copy(now - WINDOW_FRAMES, WINDOW_FRAMES, window))
        return false;
    read_at = now;
    readings.rms = metering_rms(window, WINDOW_FRAMES);
    const uint32_t *volts = readings.rms.volts;
    bool is_live = volts[0] + volts[1] + volts[2] > 2 * LIVE_VOLTS;
    uint32_t step = ef_tracked_step(window, EF_CHANNELS, locate_cosine);
    bool is_wrong = is_live && (uint32_t)ef_abs((int32_t)(step - EF_NOMINAL_STEP)) > MOST_STEP_ERROR;
    readings.mains_millihz =
        is_live && !is_wrong ? 1000u * (PORT_RATE_HZ / EF_CYCLE_FRAMES) * EF_NOMINAL_STEP / step : 0;
    wrong_readings = is_wrong ? wrong_readings + (wrong_readings < WRONG_MAINS_READINGS) : 0;
    check_report(REG_CHECK_WRONG_MAINS, wrong_readings == WRONG_MAINS_READINGS);
    return true;
}
