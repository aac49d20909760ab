#ifndef EF_CRC_H
#define EF_CRC_H

#include <stdint.h>

/* The CRC-32 of zlib. Start from 0, and pass each result back in to continue. */
uint32_t ef_crc32(uint32_t crc, const void *data, uint32_t bytes);
uint16_t ef_crc16_modbus(const void *data, uint32_t bytes);

#endif
