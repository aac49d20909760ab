"""Ways to break the emulated breaker while it runs."""

import numpy as np

SPARE_FLASH = 0x0801_FFF0
SYSTICK_CTRL = 0xE000_E010
# Thumb instructions
SPIN, INTERRUPTS_OFF, UNDEFINED = 0xE7FE, 0xB672, 0xDE00
STORE_BELOW_DTCM = (0x2001, 0x0740, 0x3804, 0x6000)  # r0 = (1 << 29) - 4; *r0 = r0
SP_NEAR_STACKS_END = (0x2001, 0x0740, 0x3070, 0x4685)  # sp = (1 << 29) + 112


def jump_to(chip, *instructions):
    for index, instruction in enumerate(instructions):
        chip.command(f"sysbus WriteWord {SPARE_FLASH + 2 * index:#x} {instruction:#x}")
    chip.command(f"cpu PC {SPARE_FLASH:#x}")


def address_of(chip, symbol):
    """Of the first symbol that ends so."""
    return next(address for name, (address, _) in chip.symbols.items() if f"^{name}".endswith(symbol))


def flip_bit(chip, address):
    chip.command(
        f"sysbus WriteByte {address:#x} {int(chip.command(f'sysbus ReadByte {address:#x}'), 16) ^ 1}"
    )


def stop_ticks_for_a_while(chip):
    chip.command(f"sysbus WriteDoubleWord {SYSTICK_CTRL:#x} 5")
    chip.run_for(0.018)
    chip.command(f"sysbus WriteDoubleWord {SYSTICK_CTRL:#x} 7")


def hang_in_a_decision(chip):
    address = address_of(chip, "arc_net_invoke")
    original = chip.command(f"sysbus ReadWord {address:#x}")
    chip.command(f"sysbus WriteWord {address:#x} {SPIN:#x}")
    chip.run_for(0.02)
    chip.command(f"sysbus WriteWord {address:#x} {original}")
    jump_to(chip, SPIN)


def fault_at_the_stacks_end(chip):
    # Any deeper, and stacking the exception would itself fault, which Renode does not model.
    jump_to(chip, *SP_NEAR_STACKS_END, UNDEFINED)


def overwrite(symbol, offset):
    return lambda chip: chip.command(f"sysbus WriteDoubleWord {address_of(chip, symbol) + offset:#x} 0")


# What is done 106 ms after power-on, the cause, the longest time to the trip, and whether the chip resets.
FAULTS = {
    "ADC overrun": (lambda chip: chip.command("adc1 Overrun"), "samples_lost", 0.002, False),
    "DMA overrun": (stop_ticks_for_a_while, "samples_lost", 0.02, False),
    "ADC stops": (lambda chip: chip.command("adc1 Dead true"), "adc_stopped", 0.007, False),
    "ADC stuck": (lambda chip: chip.play(np.full(70_000, 3)), "adc_stuck", 0.502, False),
    "latch corrupt": (overwrite("^latch", 4), "memory", 0.002, False),
    "main loop hangs": (lambda chip: jump_to(chip, SPIN), "main_loop", 0.042, True),
    "decision hangs": (hang_in_a_decision, "deadline", 0.017, True),
    "everything hangs": (lambda chip: jump_to(chip, INTERRUPTS_OFF, SPIN), "watchdog", 0.07, True),
    "stack nearly full": (overwrite("ld_stack_start", 128), "stack", 1, False),
    "stack overflows": (fault_at_the_stacks_end, "stack", 0.001, True),
    "write into the guard": (lambda chip: jump_to(chip, *STORE_BELOW_DTCM, SPIN), "cpu_fault", 0.001, True),
    "bad instruction": (lambda chip: jump_to(chip, UNDEFINED), "cpu_fault", 0.001, True),
}
