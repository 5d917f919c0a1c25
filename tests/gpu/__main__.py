"""`python -m tests.gpu`: every check of a GPU node. Each has a process of its own, and the GPU to itself.

On an offline machine it first installs the wheels of `make wheels` into a temporary folder.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import why_unavailable

WHEELS = Path(__file__).parents[2] / ".gpu-wheels"


def run(*module, **environment):
    return subprocess.run(
        [sys.executable, "-m", *module], env=os.environ | environment, check=False
    ).returncode


def install_wheels(folder):
    if wheels := sorted(WHEELS.glob("*.whl")):
        if run("pip", "install", "--quiet", "--no-index", "--no-deps", "--target", folder, *wheels):
            sys.exit("Nothing was checked: run `make wheels` with this machine's version in GPU_PYTHON.")
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))


def main():
    if reason := why_unavailable(BackendChoice.CUDA):
        sys.exit(f"Nothing was checked: {reason}.")
    with tempfile.TemporaryDirectory() as folder:
        install_wheels(folder)
        statuses = [run("pytest", "-q", "-rs", Path(__file__).parent), run("tests.gpu.timings")]
        for choice in (BackendChoice.CUDA, BackendChoice.TENSORRT):
            if not why_unavailable(choice):
                statuses.append(run("tests.gpu.node", THYRAD_BACKEND=choice))
    sys.exit(any(statuses))


if __name__ == "__main__":
    main()
