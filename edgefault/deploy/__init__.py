"""From a model to C, to firmware, to proof that both compute the same."""

from edgefault.lazy import lazy_exports

__getattr__ = lazy_exports(
    export="edgefault.deploy.exporting:export",
    Project="edgefault.deploy.project:Project",
    Settings="edgefault.deploy.settings:Settings",
)
