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

from pipeline.annotations.text_graph import text_graphs
from pipeline.backends import select, tensorrt_engines
from pipeline.backends.backend import BackendChoice, Precision
from pipeline.backends.tensorrt import engine_cache
from pipeline.backends.tensorrt_engines import EngineCache, build_engine
from pipeline.backends.tensorrt_log import logger_of
from pipeline.bundle.bundle import load_bundle
from pipeline.core.errors import BackendError
from pipeline.core.graphs import Graph
from pipeline.inference.precision import graphs_for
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


def test_the_command_compiles_every_graph_into_the_workers_cache(tmp_path, monkeypatch):
    """TensorRT for RTX has the builder's interface and needs no GPU. It cannot run what it builds here."""
    pretend_gpu(monkeypatch)
    monkeypatch.setitem(sys.modules, "tensorrt", tensorrt_rtx)
    printed = run_command(cache=tmp_path).stdout.splitlines()

    monkeypatch.setattr(tensorrt_engines, "build_engine", Mock(side_effect=AssertionError("built again")))
    graphs = graphs_for(load_bundle(), BackendChoice.TENSORRT) | text_graphs(fixed_widths=True)
    for (graph, content), path in zip(graphs.items(), printed, strict=True):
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


@pytest.mark.parametrize("precision", Precision)
def test_the_parser_is_given_every_convolutions_weights_as_constants(precision):
    tensorrt = Mock(tensorrt_rtx, NetworkDefinitionCreationFlag=tensorrt_rtx.NetworkDefinitionCreationFlag)
    tensorrt.ILogger, tensorrt.Builder.return_value.build_serialized_network.return_value = object, b"engine"
    build_engine(
        tensorrt, Graph.FIND, graphs_for(load_bundle(), BackendChoice.TENSORRT, precision)[Graph.FIND]
    )
    model = onnx.load_from_string(tensorrt.OnnxParser.return_value.parse.call_args.args[0])
    onnx.checker.check_model(model, full_check=True)
    weights = {name for node in model.graph.node if node.op_type == "Conv" for name in node.input[1:]}
    assert weights
    assert weights <= {tensor.name for tensor in model.graph.initializer}


def test_tensorrts_errors_and_warnings_reach_our_log_and_not_standard_output(caplog, capfd):
    builder = tensorrt_rtx.Builder(logger := logger_of(tensorrt_rtx))
    builder.build_serialized_network(builder.create_network(0), builder.create_builder_config())
    logger.log(tensorrt_rtx.ILogger.WARNING, "a warning")
    assert {"ERROR", "WARNING"} == {record.levelname for record in caplog.records}
    assert not capfd.readouterr().out


def test_a_failed_cuda_start_names_its_cause(monkeypatch):
    def builder(logger):
        logger.log(tensorrt_rtx.ILogger.ERROR, "CUDA initialization failure with error: 35.")
        raise TypeError("pybind11::init(): factory function returned nullptr")

    monkeypatch.setattr(tensorrt_rtx, "Builder", builder)
    with pytest.raises(BackendError, match=r"could not start CUDA: .* error: 35\. Check that `nvidia-smi`"):
        build_engine(tensorrt_rtx, Graph.FIND, small_graphs()[Graph.FIND])


def test_the_builder_turns_tf32_off():
    tensorrt = Mock(tensorrt_rtx, NetworkDefinitionCreationFlag=tensorrt_rtx.NetworkDefinitionCreationFlag)
    builder = tensorrt.Builder.return_value
    config = tensorrt_rtx.Builder(logger_of(tensorrt_rtx)).create_builder_config()
    config.set_flag(tensorrt_rtx.BuilderFlag.TF32)
    tensorrt.BuilderFlag, tensorrt.ILogger = tensorrt_rtx.BuilderFlag, object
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
