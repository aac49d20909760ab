/* The latest events, for backup memory. Each entry has its own CRC and there is no header, so a write that is
 * cut short, or memory that lost its power, costs only the entries that it damaged. */
#ifndef EF_EVENT_LOG_H
#define EF_EVENT_LOG_H

#include <stdbool.h>

#include "registers.h"

typedef struct {
    uint32_t total; /* events ever logged, this one included */
    reg_events event;
    uint32_t crc32;
} ef_log_entry;

typedef struct {
    ef_log_entry *entries; /* REG_EVENTS_COPIES of them */
    volatile uint32_t total;
} ef_event_log;

void ef_log_open(ef_event_log *log);
/* Numbers the event and returns that number, from 1 to 65535 and round again. Call it under port_lock(). */
uint16_t ef_log_add(ef_event_log *log, reg_events event);
/* Age 0 is the newest. All zeros if there is no such event. */
reg_events ef_log_get(const ef_event_log *log, uint32_t age);
/* For the read() of the block of events. */
void ef_log_read(const ef_event_log *log, uint32_t offset, uint32_t count, uint16_t *words);
/* The write() of the record block, and the number of the event that it has chosen. */
bool ef_log_choose(uint32_t offset, uint32_t count, const uint16_t *words);
uint16_t ef_log_chosen(const ef_event_log *log);

#endif
