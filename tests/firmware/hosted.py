"""An app built for this computer, under AddressSanitizer and UndefinedBehaviorSanitizer."""

import socket
import subprocess
import threading

import numpy as np

from edgefault.device.renode import SILENCE
from edgefault.paths import FIRMWARE
from tests.required import missing, require_program

SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


class Builder:
    """Projects that have the same models share the objects of their pipelines, which are slow to compile."""

    def __init__(self, scratch):
        self.compiler, self.scratch, self.pipelines = require_program("cc"), scratch, {}
        probe = [self.compiler, *SANITIZERS, "-xc", "-", "-o", scratch / "probe"]
        if subprocess.run(probe, input=b"int main(void){return 0;}", capture_output=True).returncode:
            missing("cc has no sanitizers")

    def build(self, project):
        app, generated = project.design.app, project.folder / "generated"
        pipeline = [generated, *(FIRMWARE / "core" / name for name in ("dsp", *app.tasks))]
        rest = [
            FIRMWARE / path for path in ("core", "port", "port/native", "core/runtime", f"apps/{app.name}")
        ]
        command = [
            self.compiler,
            "-std=c99",
            "-DPORT_HOSTED",
            *SANITIZERS,
            *(f"-I{f}" for f in pipeline + rest),
        ]
        key = tuple(path.read_bytes() for task in app.tasks for path in sorted(generated.glob(f"{task}_*")))
        if key not in self.pipelines:
            objects = self.pipelines[key] = self.scratch / f"objects{len(self.pipelines)}"
            objects.mkdir()
            subprocess.run([*command, "-O1", "-c", *_sources(pipeline)], cwd=objects, check=True)
        program = project.folder / app.name
        subprocess.run(
            [*command, *_sources(rest), *self.pipelines[key].glob("*.o"), "-o", program], check=True
        )
        return program


def _sources(folders):
    return [path for folder in folders for path in folder.glob("*.c")]


class HostedUnit:
    """The program behind a socket on loopback. Time passes in `run_for`, and by a millisecond a request.

    Once the frames are used up, their last `cycle_frames` repeat.
    """

    def __init__(self, program, rate_hz, frames, cycle_frames=128):
        self.rate_hz, self.frames, self.cycle_frames = rate_hz, frames, cycle_frames
        self.ms, self.pins = 0, []
        self._process = subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"
        self._lock = threading.Lock()
        threading.Thread(target=self._serve, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.close()
        with self._lock:
            self._process.communicate()
        assert self._process.returncode == 0

    def run_for(self, seconds, **step):
        for _ in range(round(1000 * seconds)):
            self.step(**step)

    def step(self, items=(), *, pressed=False, sampling=True):
        with self._lock:
            at = np.arange(self.ms * self.rate_hz // 1000, (self.ms + 1) * self.rate_hz // 1000)
            past = at - len(self.frames)
            samples = self.frames[
                np.where(past < 0, at, past % self.cycle_frames - self.cycle_frames)
            ].ravel()
            samples = samples if sampling else samples[:0]
            words = np.concatenate([[pressed, 0, len(samples), len(items)], samples, items])
            self._process.stdin.write(words.astype(np.int16).tobytes())
            self.ms += 1

    def exchange(self, items):
        self.step(items)
        self._process.stdin.flush()
        while True:
            ms, name, value = self._process.stdout.readline().decode().split()
            if name != "sent":
                self.pins.append((name, int(value)))
            elif int(ms) == self.ms:
                return bytes.fromhex(value)

    def _serve(self):
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            with connection:
                while request := connection.recv(256):
                    connection.sendall(self.exchange([*request, SILENCE]))
