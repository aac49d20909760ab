/* A Modbus RTU server: functions 3 and 4 read, and 6 and 16 write, one set of registers. */
#ifndef EF_MODBUS_H
#define EF_MODBUS_H

#include <stdbool.h>
#include <stdint.h>

#define EF_MODBUS_FRAME_BYTES 256u

/* A run of registers. A request must lie inside one block; offsets count from the block's start. */
typedef struct {
    uint32_t address, registers;
    /* Either may be null. `words` starts as zeros for a read; a write returns false for a bad value. */
    void (*read)(uint32_t offset, uint32_t count, uint16_t *words);
    bool (*write)(uint32_t offset, uint32_t count, const uint16_t *words);
} ef_modbus_block;

typedef struct {
    const ef_modbus_block *blocks;
    uint32_t block_count;
    uint8_t address;
    bool damaged;
    uint32_t length;
    uint32_t requests, bad_frames;
    uint8_t frame[EF_MODBUS_FRAME_BYTES];
} ef_modbus;

/* Takes in at most a frame, and answers it. False if nothing was waiting. */
bool ef_modbus_poll(ef_modbus *server);

/* For a block's read(): copies from a struct of registers. */
void ef_modbus_copy(const void *registers, uint32_t offset, uint32_t count, uint16_t *words);
/* Two bytes to a register, the first in the high half. `words` starts as zeros. */
void ef_modbus_pack(const void *bytes, uint32_t count, uint16_t *words);

#endif
