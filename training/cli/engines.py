"""`thyrad-train engines`: TensorRT engines built ahead of time."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import require
from pipeline.bundle.bundle import load_bundle
from pipeline.core.graphs import Graph
from pipeline.inference.prefilter import gpu_prefilter
from training.cli.options import CACHE


def engines(
    bundle: Annotated[
        Path | None, typer.Argument(help="A bundle's folder or archive.", show_default="the starter")
    ] = None,
    cache: Annotated[Path, typer.Option(envvar="THYRAD_CACHE", help="The workers' cache folder.")] = CACHE,
) -> None:
    """Build a bundle's TensorRT engines for this node's GPU, so that workers start without building."""
    loaded = load_bundle(bundle)
    require(BackendChoice.TENSORRT)

    from pipeline.backends.tensorrt import engine_cache  # noqa: PLC0415 - TensorRT is optional

    store = engine_cache(cache)
    for graph, content in [*loaded.graphs.items(), (Graph.FIND, gpu_prefilter(loaded))]:
        store.engine(graph, content)
        typer.echo(store.path(graph, content))
