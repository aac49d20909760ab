#include "sensor_watch.h"

#define STUCK_FRAMES (PORT_RATE_HZ / 2u)
#define RAILED_FRAMES (PORT_RATE_HZ / 10u)
#define RAIL_COUNTS (32768 - 32768 / 16) /* an amplifier saturates short of the supply */

static uint32_t at_most(uint32_t value, uint32_t limit) {
    return value < limit ? value : limit;
}

ef_sensor_health ef_sensor_check(ef_sensor_watch *watch, const int16_t *samples, uint32_t count) {
    uint32_t same = watch->same_frames, railed = watch->railed_frames;
    int32_t last = watch->last;
    for (uint32_t i = 0; i < count; i++) {
        int32_t sample = samples[i * PORT_CHANNELS];
        bool on_rail = last < 0 ? sample < -RAIL_COUNTS : sample > RAIL_COUNTS;
        same = sample == last ? same + 1 : 0;
        railed = on_rail ? railed + 1 : 0;
        last = sample;
    }
    *watch = (ef_sensor_watch){last, at_most(same, STUCK_FRAMES), at_most(railed, RAILED_FRAMES)};
    return railed >= RAILED_FRAMES ? EF_SENSOR_RAILED : same >= STUCK_FRAMES ? EF_SENSOR_STUCK : EF_SENSOR_OK;
}
