#include "crc.h"

static uint32_t reflected_crc(uint32_t crc, uint32_t polynomial, const uint8_t *data, uint32_t bytes) {
    for (uint32_t at = 0; at < bytes; at++) {
        crc ^= data[at];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1u ? polynomial : 0u);
    }
    return crc;
}

uint32_t ef_crc32(uint32_t crc, const void *data, uint32_t bytes) {
    return ~reflected_crc(~crc, 0xEDB88320u, data, bytes);
}

uint16_t ef_crc16_modbus(const void *data, uint32_t bytes) {
    return (uint16_t)reflected_crc(0xFFFFu, 0xA001u, data, bytes);
}
