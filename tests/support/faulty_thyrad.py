"""`thyrad`, with a stand-in chain that loads at once and misbehaves as an image's description tells it to.

Child processes import the main module too, so they get the same chain.
"""

import ctypes
import os
import resource
import time
from pathlib import Path
from types import SimpleNamespace

from pipeline.core.errors import BackendError
from worker.cli import main
from worker.jobs import batch_runner, worker_setup

SEGFAULT, HANG, GATED, DEVICE_LOST = "segfault", "hang", "gated", "device lost"


def wait_at_gate(advanced):
    """Keeps advancing until the test opens the gate."""
    home = Path(os.environ["THYRAD_HOME"])
    (home / f"at-gate-{os.getpid()}").touch()
    while not (home / "gate-open").exists():
        advanced()
        time.sleep(0.05)


def load_chain(_settings, _gpu_servers=None):
    from pipeline.dicom.image import read_header
    from tests.support.site import MANIFEST, analyse_by_first_pixel

    if (stuck := Path(os.environ["THYRAD_HOME"]) / "start-hangs").exists():
        stuck.write_text(str(os.getpid()))
        ctypes.PyDLL(None).sleep(3600)

    lost = Path(os.environ["THYRAD_HOME"]) / "device-lost"

    def analyse(paths, advanced, overlap=False):
        wishes = {read_header(path).study_description for path in paths}
        if SEGFAULT in wishes:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            ctypes.string_at(0)
        if HANG in wishes:
            ctypes.PyDLL(None).sleep(3600)  # With the GIL held, as a native decoder might.
        if DEVICE_LOST in wishes and not lost.exists():
            lost.write_text(str(os.getpid()))
        if lost.exists() and lost.read_text() == str(os.getpid()):  # As with CUDA, for the process's life.
            raise BackendError("The device is lost.")
        if GATED in wishes:
            wait_at_gate(advanced)
        return analyse_by_first_pixel(paths, advanced)

    bundle, backend = SimpleNamespace(id="first", manifest=MANIFEST), SimpleNamespace(name="cpu")
    return SimpleNamespace(bundle=bundle, backend=backend, description="stand-in", analyse=analyse)


if __name__ in {"__main__", "__mp_main__"}:
    worker_setup.load_chain = load_chain
    batch_runner.HANG_SECONDS = 1
if __name__ == "__main__":
    main()
