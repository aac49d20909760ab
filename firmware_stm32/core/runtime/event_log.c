#include "event_log.h"

#include <stddef.h>

#include "crc.h"
#include "modbus.h"

#define EVENT_REGISTERS (sizeof(reg_events) / sizeof(uint16_t))

static uint16_t chosen; /* 0 follows the newest */

static uint32_t crc_of(const ef_log_entry *entry) {
    /* Firmware with another layout of events, or other names for their numbers, must not take these for its
     * own. */
    return ef_crc32(REG_LAYOUT, entry, offsetof(ef_log_entry, crc32));
}

void ef_log_open(ef_event_log *log) {
    log->total = 0;
    for (uint32_t i = 0; i < REG_EVENTS_COPIES; i++) {
        const ef_log_entry *entry = &log->entries[i];
        if (entry->crc32 == crc_of(entry) && entry->total > log->total)
            log->total = entry->total;
    }
}

uint16_t ef_log_add(ef_event_log *log, reg_events event) {
    event.number = (uint16_t)(log->total % UINT16_MAX + 1);
    ef_log_entry *entry = &log->entries[log->total % REG_EVENTS_COPIES];
    *entry = (ef_log_entry){.total = log->total + 1, .event = event};
    entry->crc32 = crc_of(entry);
    log->total++;
    return event.number;
}

reg_events ef_log_get(const ef_event_log *log, uint32_t age) {
    uint32_t total = log->total;
    if (age < total) {
        ef_log_entry entry = log->entries[(total - age - 1) % REG_EVENTS_COPIES];
        if (entry.total == total - age && entry.crc32 == crc_of(&entry))
            return entry.event;
    }
    return (reg_events){0};
}

void ef_log_read(const ef_event_log *log, uint32_t offset, uint32_t count, uint16_t *words) {
    reg_events event = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t within = (offset + i) % EVENT_REGISTERS;
        if (i == 0 || within == 0)
            event = ef_log_get(log, (offset + i) / EVENT_REGISTERS);
        ef_modbus_copy(&event, within, 1, words + i);
    }
}

bool ef_log_choose(uint32_t offset, uint32_t count, const uint16_t *words) {
    if (offset != 0 || count != 1)
        return false;
    chosen = words[0];
    return true;
}

uint16_t ef_log_chosen(const ef_event_log *log) {
    return chosen ? chosen : ef_log_get(log, 0).number;
}
