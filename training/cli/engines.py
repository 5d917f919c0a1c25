"""`thyrad-train engines`: TensorRT engines built ahead of time."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.annotations.text_graph import text_graphs
from pipeline.backends.backend import BackendChoice, Precision
from pipeline.backends.select import require
from pipeline.bundle.bundle import load_bundle
from pipeline.inference.precision import graphs_for
from training.cli.options import CACHE


def engines(
    bundle: Annotated[
        Path | None, typer.Argument(help="A bundle's folder or archive.", show_default="the starter")
    ] = None,
    cache: Annotated[Path, typer.Option(envvar="THYRAD_CACHE", help="The workers' cache folder.")] = CACHE,
    precision: Annotated[
        Precision, typer.Option(envvar="THYRAD_PRECISION", help="The workers' precision.")
    ] = Precision.AUTO,
) -> None:
    """Build a bundle's TensorRT engines and the text recogniser's for this GPU, so that workers need not."""
    loaded = load_bundle(bundle)
    require(BackendChoice.TENSORRT)

    from pipeline.backends.tensorrt import engine_cache  # noqa: PLC0415 - TensorRT is optional

    store = engine_cache(cache)
    graphs = graphs_for(loaded, BackendChoice.TENSORRT, precision)
    for graph, content in (graphs | text_graphs(fixed_widths=True)).items():
        store.engine(graph, content)
        typer.echo(store.path(graph, content))
