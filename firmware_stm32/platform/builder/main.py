"""PlatformIO's build script for the firmware. It needs no system compiler and nothing from a registry."""

import hashlib
import json
import shlex
import subprocess
import sys
from pathlib import Path

from SCons.Script import AlwaysBuild, Default, DefaultEnvironment

env = DefaultEnvironment()
sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(env.PioPlatform().get_dir(), "builder")))
from image import finish  # noqa: E402
from upload import upload  # noqa: E402

project = Path(env.subst("$PROJECT_DIR"))


def stop(message):
    sys.stderr.write(f"{message}\n")
    env.Exit(1)


def export_folder():
    """The project itself, unless it names a model to export first."""
    arguments = env.GetProjectOption("custom_deploy", "")
    if not arguments:
        return project
    folder = Path(env.subst("$BUILD_DIR"), "export")
    # An export remembers its settings, but here the option alone must decide them.
    (folder / "edgefault.json").unlink(missing_ok=True)
    for stale in (folder / "generated").glob("*"):
        stale.unlink()
    command = [sys.executable, "-m", "edgefault", "deploy", *shlex.split(arguments), "-o", str(folder)]
    done = subprocess.run(
        [*command, "--no-build", "--force"], cwd=project, capture_output=True, errors="replace"
    )
    if "ModuleNotFoundError" in done.stderr:
        stop(
            f"The Python that runs PlatformIO lacks edgefault. "
            f'Run: "{sys.executable}" -m pip install "{project}"'
        )
    if done.returncode:
        stop(done.stderr.strip())
    return folder


export = export_folder()
recipe = json.loads((export / "generated" / "build.json").read_bytes())
board_text = (export / "board.toml").read_bytes().replace(b"\r\n", b"\n")
if hashlib.sha256(board_text).hexdigest() != recipe["board_fingerprint"]:
    stop("board.toml has changed, and generated/ is still for the old pins. Run `edgefault deploy` again.")

folders = recipe["source_folders"]
clang = '"$PYTHONEXE" -m ziglang cc'
# Relative to the project, where SCons runs, so that spaces in its path do no harm.
linker_script = "firmware_stm32/port/stm32h750/stm32h750.ld"
env.Replace(CC=clang, CXX=clang, LINK=clang, PROGNAME="linked", PROGSUFFIX=".elf")
env.Append(
    CCFLAGS=[
        *recipe["flags"],
        "-g",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fno-unwind-tables",
        "-fomit-frame-pointer",
    ],
    CFLAGS=["-std=c99"],
    ASFLAGS=recipe["flags"],
    ASPPFLAGS=recipe["flags"],
    CPPPATH=[str(export / "generated"), *(f"$PROJECT_SRC_DIR/{name}" for name in ("core", "port", *folders))],
    LINKFLAGS=[*recipe["flags"], f"-Wl,-T,{linker_script}", "-Wl,--gc-sections", "-Wl,--entry=Reset_Handler"],
)


def for_size(env, node):
    return env.Object(node, CCFLAGS=[*env["CCFLAGS"], "-Os"])


# Only the pipelines need speed, and flash is short.
for cold in ("apps", "runtime", "stm32h750"):
    env.AddBuildMiddleware(for_size, f"*[/\\]firmware_stm32[/\\]*{cold}[/\\]*")
env.Prepend(SRC_FILTER=["-<*>", *(f"+<{name}/>" for name in folders)])
env.BuildSources("$BUILD_DIR/generated", str(export / "generated"))
linked = env.BuildProgram()
env.Depends(linked, str(project / linker_script))


def finish_image(target, source, env):
    sizes = finish(Path(source[0].abspath), *(Path(node.abspath) for node in target))
    print("Flash {flash_bytes} bytes; RAM {ram_bytes} bytes, and {record_bytes} for records".format(**sizes))


def upload_image(target, source, env):
    protocol, flags = env.subst("$UPLOAD_PROTOCOL"), shlex.split(" ".join(env.get("UPLOAD_FLAGS", [])))
    remedy = upload(protocol, Path(source[0].abspath), export, recipe["summary"], flags)
    if remedy:
        sys.stderr.write(f"{remedy}\n")
    return 1 if remedy else 0


names = [f"$BUILD_DIR/firmware.{suffix}" for suffix in ("elf", "bin", "json")]
products = env.Command(names, linked, env.VerboseAction(finish_image, "Sealing $TARGET"))
# Only the sealed ELF passes its self-test, so it is the one for debuggers too.
env.Replace(PROGPATH=names[0], PROG_PATH=names[0])
AlwaysBuild(env.Alias("upload", products, env.VerboseAction(upload_image, "Uploading $SOURCE")))
Default(products)
