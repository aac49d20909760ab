"""PlatformIO loads this before it looks for SCons, which it would otherwise download."""

from pathlib import Path

from platformio.package.meta import PackageSpec
from platformio.public import PlatformBase


class EdgefaultPlatform(PlatformBase):
    def configure_default_packages(self, variables, targets):
        # `platform_packages` could do this, but `-t clean` ignores it.
        uri = f"symlink://{Path(self.get_dir(), 'tool-scons')}"
        self.pm.install(PackageSpec(owner="platformio", name="tool-scons", uri=uri))
        return super().configure_default_packages(variables, targets)
