"""Builds TensorRT engines, and keeps them on disk for the next start."""

import hashlib
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from pipeline.backends.buckets import buckets_of
from pipeline.backends.onnx_edit import fold_weight_casts
from pipeline.backends.signature import GraphSignature, parse_graph
from pipeline.backends.tensorrt_log import create, logger_of
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph

BUILDER_REVISION = 3
"""Raise it with any change to `build_engine`, so that old engines go unused."""

_DIGEST_BYTES = hashlib.sha256().digest_size


def build_engine(tensorrt: Any, graph: Graph, content: bytes) -> bytes:
    """An engine in the graph's own types, with a profile for each bucket. `tensorrt` is the module."""
    model = parse_graph(graph, content)
    signature = GraphSignature.of(graph, model)
    # Behind a cast, the parser takes a convolution's weights for an input that can change at run time.
    fold_weight_casts(model.graph)
    builder = create(tensorrt, tensorrt.Builder)
    network = builder.create_network(1 << int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = tensorrt.OnnxParser(network, logger_of(tensorrt))
    if not parser.parse(model.SerializeToString()):
        problems = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot read the {graph} graph: {problems}")

    config = builder.create_builder_config()
    # On by default, it would round the operands of FP32 products as float16 does.
    config.clear_flag(tensorrt.BuilderFlag.TF32)
    for size in buckets_of(graph):
        profile = builder.create_optimization_profile()
        for name, port in signature.inputs.items():
            shape = (size, *port.row)
            profile.set_shape(name, shape, shape, shape)
        config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise BackendError(f"TensorRT could not build the {graph} graph. The log has its reasons.")
    return bytes(engine)


@dataclass(frozen=True)
class EngineCache:
    tensorrt: Any
    gpu: str
    folder: Path

    def path(self, graph: Graph, content: bytes) -> Path:
        target = f"{self.gpu} {platform.machine()} {self.tensorrt.__name__} {self.tensorrt.__version__}"
        digest = hashlib.sha256(f"{BUILDER_REVISION} {buckets_of(graph)}".encode() + content).hexdigest()
        return self.folder / "engines" / re.sub(r"[^\w.]+", "-", target) / f"{graph}-{digest[:16]}.engine"

    def engine(self, graph: Graph, content: bytes, *, refused: bytes | None = None) -> bytes:
        """The stored engine, built first if it is missing, damaged or the one that a runtime `refused`."""
        path = self.path(graph, content)
        try:
            # Read before locking, so that engines built ahead of time can be mounted read-only.
            if engine := _read(path, refused):
                return engine
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                return _read(path, refused) or _write(path, build_engine(self.tensorrt, graph, content))
        except OSError as error:
            raise BackendError(f"Cannot keep TensorRT engines in {self.folder}: {error}") from error


def _read(path: Path, refused: bytes | None) -> bytes | None:
    stored = path.read_bytes() if path.exists() else b""
    engine, digest = stored[:-_DIGEST_BYTES], stored[-_DIGEST_BYTES:]
    return engine if hashlib.sha256(engine).digest() == digest and engine != refused else None


def _write(path: Path, engine: bytes) -> bytes:
    """The digest follows the engine: TensorRT does not promise to notice damaged weights."""
    partial = path.with_suffix(".partial")
    partial.write_bytes(engine + hashlib.sha256(engine).digest())
    partial.replace(path)
    return engine
