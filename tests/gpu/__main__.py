"""`python -m tests.gpu`: every check of a GPU node. Each has a process of its own, and the GPU to itself."""

import subprocess
import sys
from pathlib import Path

from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import why_unavailable

CHECKS = (["pytest", "-q", str(Path(__file__).parent)], ["tests.gpu.timings"], ["tests.gpu.node"])

if __name__ == "__main__":
    if reason := why_unavailable(BackendChoice.CUDA):
        sys.exit(f"Nothing was checked: {reason}.")
    statuses = [subprocess.run([sys.executable, "-m", *check], check=False).returncode for check in CHECKS]
    sys.exit(any(statuses))
