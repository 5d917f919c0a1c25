"""`thyrad link`: a private link to the web page."""

from typing import Annotated

import typer

from worker.cli.options import operator, start
from worker.store.schema import open_database
from worker.store.states import Role
from worker.web.links import make_link


def link(
    name: Annotated[
        str | None, typer.Option(help="Whose reviews and signatures they are.", show_default="the page asks")
    ] = None,
    role: Annotated[list[Role] | None, typer.Option(help="May be repeated.", show_default="all")] = None,
) -> None:
    """Print a link that logs one browser in to the web page.

    It works once, within an hour, and not at all where THYRAD_OIDC_ISSUER is set.
    """
    settings = start()
    with open_database(settings) as database:
        typer.echo(make_link(database, settings, operator(), frozenset(role or Role), name))
