import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import onnx
import pytest
import tensorrt_rtx
import typer
from typer.testing import CliRunner

from pipeline.backends import select, tensorrt_engines
from pipeline.backends.tensorrt import engine_cache
from pipeline.backends.tensorrt_engines import EngineCache, build_engine
from pipeline.bundle.bundle import load_bundle
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph
from pipeline.inference.prefilter import gpu_prefilter
from tests.support.graphs import small_graphs
from tests.support.pretend_gpu import pretend_gpu
from training.cli.engines import engines as engines_command


@pytest.fixture
def builder(monkeypatch):
    def build(tensorrt, graph, content):
        time.sleep(0.02)
        return b"engine of " + content

    monkeypatch.setattr(tensorrt_engines, "build_engine", Mock(side_effect=build))
    return tensorrt_engines.build_engine


@pytest.fixture
def cache(tmp_path):
    return EngineCache(SimpleNamespace(__name__="tensorrt", __version__="11.4"), "NVIDIA H100 sm90", tmp_path)


def run_command(*arguments, cache):
    app = typer.Typer()
    app.command()(engines_command)
    return CliRunner().invoke(app, arguments, env={"THYRAD_CACHE": str(cache)}, catch_exceptions=False)


def test_the_command_compiles_the_starters_graphs_and_prefilter_into_the_workers_cache(tmp_path, monkeypatch):
    """TensorRT for RTX has the builder's interface and needs no GPU. It cannot run what it builds here."""
    pretend_gpu(monkeypatch)
    monkeypatch.setitem(sys.modules, "tensorrt", tensorrt_rtx)
    printed = run_command(cache=tmp_path).stdout.splitlines()

    monkeypatch.setattr(tensorrt_engines, "build_engine", Mock(side_effect=AssertionError("built again")))
    graphs = [*load_bundle().graphs.items(), (Graph.FIND, gpu_prefilter(load_bundle()))]
    for (graph, content), path in zip(graphs, printed, strict=True):
        assert path == str(engine_cache(tmp_path).path(graph, content))
        assert len(engine_cache(tmp_path).engine(graph, content)) > len(content) / 2


def test_the_command_needs_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(select, "has_driver", lambda: False)
    with pytest.raises(BackendError, match="no NVIDIA driver"):
        run_command(cache=tmp_path)


def test_an_operator_that_tensorrt_lacks_is_named():
    model = onnx.load_from_string(small_graphs()[Graph.FIND])
    model.graph.node[-1].op_type = "Unheard"
    with pytest.raises(BackendError, match=r"(?s)cannot read the find graph.*Unheard"):
        build_engine(tensorrt_rtx, Graph.FIND, model.SerializeToString())


def test_the_builder_turns_tf32_off():
    tensorrt = Mock(tensorrt_rtx, NetworkDefinitionCreationFlag=tensorrt_rtx.NetworkDefinitionCreationFlag)
    builder = tensorrt.Builder.return_value
    config = tensorrt_rtx.Builder(tensorrt_engines.logger_of(tensorrt_rtx)).create_builder_config()
    config.set_flag(tensorrt_rtx.BuilderFlag.TF32)
    tensorrt.BuilderFlag = tensorrt_rtx.BuilderFlag
    builder.create_builder_config.return_value.clear_flag = config.clear_flag
    builder.build_serialized_network.return_value = b"engine"
    build_engine(tensorrt, Graph.GRADE, small_graphs()[Graph.GRADE])
    assert not config.get_flag(tensorrt_rtx.BuilderFlag.TF32)


def test_workers_that_start_together_build_once(cache, builder):
    with ThreadPoolExecutor(4) as pool:
        built = set(pool.map(lambda _: cache.engine(Graph.FIND, b"a"), range(4)))
    assert built == {b"engine of a"}
    assert builder.call_count == 1


def test_each_graph_gpu_and_version_has_its_own_engine(cache):
    newer = replace(cache, tensorrt=SimpleNamespace(__name__="tensorrt", __version__="11.5"))
    paths = {other.path(Graph.FIND, b"a") for other in (cache, newer, replace(cache, gpu="NVIDIA L4 sm89"))}
    assert len({*paths, cache.path(Graph.FIND, b"b")}) == 4


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda stored: stored[:-1], lambda stored: b"E" + stored[1:]]
)
def test_a_damaged_engine_is_built_again(cache, builder, damage):
    cache.engine(Graph.FIND, b"a")
    path = cache.path(Graph.FIND, b"a")
    path.write_bytes(damage(path.read_bytes()))
    assert cache.engine(Graph.FIND, b"a") == cache.engine(Graph.FIND, b"a") == b"engine of a"
    assert builder.call_count == 2


def test_reading_a_built_engine_writes_nothing(cache, builder, monkeypatch):
    cache.engine(Graph.FIND, b"a")
    monkeypatch.setattr(tensorrt_engines, "FileLock", Mock(side_effect=PermissionError))
    assert cache.engine(Graph.FIND, b"a") == b"engine of a"
    with pytest.raises(BackendError, match="Cannot keep TensorRT engines in"):
        cache.engine(Graph.FIND, b"b")
