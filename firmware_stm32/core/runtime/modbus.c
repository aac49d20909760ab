#include "modbus.h"

#include "crc.h"
#include "port.h"
#include "registers.h"

enum { READ_HOLDING = 3, READ_INPUT = 4, WRITE_ONE = 6, WRITE_MANY = 16, EXCEPTION_FLAG = 0x80 };
typedef enum { ACCEPTED, ILLEGAL_FUNCTION, ILLEGAL_ADDRESS, ILLEGAL_VALUE } outcome;
enum { BROADCAST = 0, CRC_BYTES = 2, HEADER_BYTES = 6 /* unit, function, address, count */ };

static uint16_t word_at(const uint8_t *bytes) {
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static const ef_modbus_block *find_block(const ef_modbus *server, uint32_t address, uint32_t count) {
    for (uint32_t i = 0; i < server->block_count; i++) {
        const ef_modbus_block *block = &server->blocks[i];
        if (address >= block->address && address + count <= block->address + block->registers)
            return block;
    }
    return 0;
}

/* These leave the reply in the frame, and its length, without the CRC, in `length`. */
static outcome read_registers(ef_modbus *server) {
    uint32_t address = word_at(server->frame + 2), count = word_at(server->frame + 4);
    if (server->length != HEADER_BYTES || count < 1 || count > REG_MOST_READ)
        return ILLEGAL_VALUE;
    const ef_modbus_block *block = find_block(server, address, count);
    if (!block || !block->read)
        return ILLEGAL_ADDRESS;
    uint16_t words[REG_MOST_READ] = {0};
    block->read(address - block->address, count, words);
    server->frame[2] = (uint8_t)(2 * count);
    server->length = 3;
    for (uint32_t i = 0; i < count; i++) {
        server->frame[server->length++] = (uint8_t)(words[i] >> 8);
        server->frame[server->length++] = (uint8_t)words[i];
    }
    return ACCEPTED;
}

static outcome write_registers(ef_modbus *server, uint32_t count, uint32_t values_at) {
    if (count < 1 || count > REG_MOST_WRITTEN || server->length != values_at + 2 * count)
        return ILLEGAL_VALUE;
    uint32_t address = word_at(server->frame + 2);
    const ef_modbus_block *block = find_block(server, address, count);
    if (!block || !block->write)
        return ILLEGAL_ADDRESS;
    uint16_t words[REG_MOST_WRITTEN];
    for (uint32_t i = 0; i < count; i++)
        words[i] = word_at(server->frame + values_at + 2 * i);
    server->length = HEADER_BYTES;
    return block->write(address - block->address, count, words) ? ACCEPTED : ILLEGAL_VALUE;
}

static outcome execute(ef_modbus *server) {
    uint32_t count = word_at(server->frame + 4);
    switch (server->frame[1]) {
    case READ_HOLDING:
    case READ_INPUT:
        return read_registers(server);
    case WRITE_ONE:
        return write_registers(server, 1, 4);
    case WRITE_MANY:
        return server->frame[HEADER_BYTES] == 2 * count ? write_registers(server, count, HEADER_BYTES + 1)
                                                        : ILLEGAL_VALUE;
    default:
        return ILLEGAL_FUNCTION;
    }
}

static void end_frame(ef_modbus *server) {
    uint8_t *frame = server->frame;
    /* A frame's CRC, taken over its own CRC too, is zero. */
    if (server->damaged || server->length < 2 + CRC_BYTES || ef_crc16_modbus(frame, server->length)) {
        server->bad_frames++;
        return;
    }
    /* An exception reply is never answered, or an echo of ours would go round for ever. */
    if ((frame[0] != server->address && frame[0] != BROADCAST) || frame[1] & EXCEPTION_FLAG)
        return;
    server->requests++;
    server->length -= CRC_BYTES;
    outcome result = execute(server);
    if (frame[0] == BROADCAST)
        return;
    if (result != ACCEPTED) {
        frame[1] |= EXCEPTION_FLAG;
        frame[2] = (uint8_t)result;
        server->length = 3;
    }
    uint16_t crc = ef_crc16_modbus(frame, server->length);
    frame[server->length] = (uint8_t)crc;
    frame[server->length + 1] = (uint8_t)(crc >> 8);
    port_serial_send(frame, server->length + CRC_BYTES);
}

bool ef_modbus_poll(ef_modbus *server) {
    for (uint32_t taken = 0; taken < EF_MODBUS_FRAME_BYTES; taken++) {
        int32_t item = port_serial_read();
        if (item == PORT_SERIAL_EMPTY)
            return taken > 0;
        if (port_serial_sending())
            continue; /* the frame holds the reply, and the line is ours */
        if (item == PORT_SERIAL_SILENCE) {
            end_frame(server);
            server->length = 0;
            server->damaged = false;
            break;
        }
        if (item == PORT_SERIAL_DAMAGE || server->length == EF_MODBUS_FRAME_BYTES)
            server->damaged = true;
        else
            server->frame[server->length++] = (uint8_t)item;
    }
    return true;
}

void ef_modbus_copy(const void *registers, uint32_t offset, uint32_t count, uint16_t *words) {
    for (uint32_t i = 0; i < count; i++)
        words[i] = ((const uint16_t *)registers)[offset + i];
}

void ef_modbus_pack(const void *bytes, uint32_t count, uint16_t *words) {
    for (uint32_t i = 0; i < count; i++)
        words[i / 2] |= (uint16_t)(((const uint8_t *)bytes)[i] << (i % 2 ? 0 : 8));
}
