/* What every app says of itself over Modbus. */
#ifndef EF_IDENTITY_H
#define EF_IDENTITY_H

#include "port.h"
#include "registers.h"

void ef_identity_read(uint32_t offset, uint32_t count, uint16_t *words);
void ef_models_read(uint32_t offset, uint32_t count, uint16_t *words);
reg_boot ef_boot_code(port_boot boot);

#endif
