#include "identity.h"

#include "modbus.h"
#include "models.h"

void ef_identity_read(uint32_t offset, uint32_t count, uint16_t *words) {
    static const uint16_t identity[] = EF_IDENTITY_WORDS;
    ef_modbus_copy(identity, offset, count, words);
}

void ef_models_read(uint32_t offset, uint32_t count, uint16_t *words) {
    static const uint16_t models[] = EF_MODELS_WORDS;
    ef_modbus_copy(models, offset, count, words);
}

reg_boot ef_boot_code(port_boot boot) {
    static const reg_boot codes[] = {
        [PORT_BOOT_POWER_ON] = REG_BOOT_POWER_ON,
        [PORT_BOOT_RESET] = REG_BOOT_RESET,
        [PORT_BOOT_WATCHDOG] = REG_BOOT_WATCHDOG,
    };
    return codes[boot];
}
