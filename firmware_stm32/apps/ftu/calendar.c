/* The clock counts frames, so a time names a sample exactly. It keeps local time, as the cause model's hour
 * is local, in microseconds since 1970. */
#include "ftu.h"

#define HOUR_US (3600ull * MICROSECONDS)

static volatile bool is_set;
static uint64_t set_at_frame, reset_us;

static uint64_t span_us(uint64_t frames) {
    return frames / PORT_RATE_HZ * MICROSECONDS + frames % PORT_RATE_HZ * MICROSECONDS / PORT_RATE_HZ;
}

void calendar_set(uint64_t time_us) {
    set_at_frame = acquisition_frames();
    reset_us = time_us - span_us(set_at_frame);
    is_set = true;
}

void calendar_forget(void) {
    is_set = false;
}

ftu_moment calendar_moment(uint64_t frame) {
    if (!is_set)
        return (ftu_moment){.frame = frame};
    uint64_t age = frame > set_at_frame ? frame - set_at_frame : set_at_frame - frame;
    return (ftu_moment){frame, reset_us + span_us(frame), (uint32_t)(age / PORT_RATE_HZ)};
}

bool calendar_frame(uint64_t time_us, uint64_t *frame) {
    uint64_t since_us = time_us - reset_us;
    *frame = since_us / MICROSECONDS * PORT_RATE_HZ +
             (since_us % MICROSECONDS * PORT_RATE_HZ + MICROSECONDS / 2) / MICROSECONDS;
    return is_set && time_us >= reset_us;
}

int32_t calendar_month(uint64_t time_us) {
    static const uint8_t month_days[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    uint32_t days = (uint32_t)(time_us / (24 * HOUR_US));
    for (uint32_t year = 1970; time_us; year++) {
        bool is_leap = year % 4 == 0 && year != 2100; /* the seconds run out in 2106 */
        for (int32_t month = 1; month <= 12; month++) {
            uint32_t length = month_days[month - 1] + (uint32_t)(month == 2 && is_leap);
            if (days < length)
                return month;
            days -= length;
        }
    }
    return 0;
}

int32_t calendar_hour(uint64_t time_us) {
    return (int32_t)(time_us / HOUR_US % 24);
}
