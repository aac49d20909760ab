/* Notices an ADC channel that is stuck or railed.
 *
 * A live 16-bit converter has counts of noise even on an idle circuit, so one code that repeats for long is a
 * fault at any level. A clipped current leaves the rail every cycle; a sensor that lost its bias does not. */
#ifndef EF_SENSOR_WATCH_H
#define EF_SENSOR_WATCH_H

#include "port.h"

typedef enum { EF_SENSOR_OK, EF_SENSOR_STUCK, EF_SENSOR_RAILED } ef_sensor_health;

/* One for each channel; starts as zeros. */
typedef struct {
    int32_t last;
    uint32_t same_frames, railed_frames;
} ef_sensor_watch;

/* `samples` points at the channel's sample in the first of `count` frames. */
ef_sensor_health ef_sensor_check(ef_sensor_watch *watch, const int16_t *samples, uint32_t count);

#endif
