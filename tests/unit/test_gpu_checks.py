"""That `python -m tests.gpu` could start with only a PyTorch image and the carried wheels."""

import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYTORCH_IMAGE = """
annotated-doc attrs click filelock fsspec hypothesis iniconfig jinja2 llvmlite markdown-it-py markupsafe mdurl
ml-dtypes mpmath networkx numba numpy onnx opencv-python-headless packaging pillow pluggy prometheus-client
protobuf psutil pygments pytest rich scipy setuptools shellingham sortedcontainers sympy torch tqdm typer
"""
IMPORT_THE_CHECKS = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))
import tests.gpu.__main__, tests.gpu.node, tests.gpu.test_gpu_backends, tests.gpu.timings
import pipeline.backends.cuda, pipeline.backends.tensorrt, pipeline.backends.gpu_requirements
import pipeline.inference.gpu_server.remote_chain, pipeline.inference.gpu_server.server
"""


def test_the_checks_import_nothing_else():
    carried = (ROOT / "tests/gpu/requirements.txt").read_text().splitlines()
    present = {"thyrad", *PYTORCH_IMAGE.split(), *carried}
    absent = [
        module
        for module, names in packages_distributions().items()
        if present.isdisjoint(map(canonicalize_name, names))
    ]
    assert {"celery", "openvino", "rapidocr", "sqlalchemy"} < set(absent)
    subprocess.run([sys.executable, "-c", IMPORT_THE_CHECKS, *absent], cwd=ROOT, check=True)
