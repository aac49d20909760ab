"""From power-fault waveforms to bit-exact int8 firmware for the STM32H750."""

from edgefault.errors import InputError, ToolError
from edgefault.lazy import lazy_exports

__version__ = "0.1.0"
__all__ = ["InputError", "ToolError"]
__getattr__ = lazy_exports(
    fit="edgefault.api.fit:fit",
    load="edgefault.api.model:load",
    Model="edgefault.api.model:Model",
    write_simulated="edgefault.api.simulate:write_simulated",
    trip_test="edgefault.api.trip_test:trip_test",
    adapt="edgefault.api.adapt:adapt",
    collect="edgefault.api.collect:collect",
    read="edgefault.data:read",
    Recording="edgefault.data:Recording",
    deploy="edgefault.deploy",
)
