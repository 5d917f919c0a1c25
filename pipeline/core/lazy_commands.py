"""A Typer group that imports a command's module only when the command is used, so that start-up is quick."""

import ast
from collections import UserDict
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import typer
from typer.core import MarkupMode, TyperCommand, TyperGroup
from typer.main import get_command, get_group


class LazyGroup(TyperGroup):
    """Subclass it with `locations`, and pass the subclass to `typer.Typer(cls=...)`."""

    locations: ClassVar[Mapping[str, str]] = {}
    """Each command's name, and the `module:attribute` of its function or of its `typer.Typer`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = _ImportOnAccess(self.locations, self.rich_markup_mode)

    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.locations)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        """List the commands without importing any of them."""
        commands = self.commands
        self.commands = {
            name: TyperCommand(name, help=_read_docstring(location))
            for name, location in self.locations.items()
        }
        try:
            super().format_help(ctx, formatter)
        finally:
            self.commands = commands


class _ImportOnAccess(UserDict[str, Any]):
    """Stores the commands' locations, and returns the commands."""

    def __init__(self, locations: Mapping[str, str], markup_mode: MarkupMode) -> None:
        super().__init__(locations)
        self._markup_mode = markup_mode

    def __getitem__(self, name: str) -> Any:
        module, attribute = self.data[name].split(":")
        target = getattr(import_module(module), attribute)
        app = typer.Typer(add_completion=False, rich_markup_mode=self._markup_mode)
        if isinstance(target, typer.Typer):
            app.add_typer(target, name=name)
            return get_group(app).commands[name]
        app.command(name)(target)
        return get_command(app)


def _read_docstring(location: str) -> str | None:
    """Read a command's docstring from its source. A group of subcommands is described by its module's."""
    module, attribute = location.split(":")
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"There is no module {module}.", name=module)
    tree = ast.parse(Path(spec.origin).read_bytes())
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name == attribute:
            return ast.get_docstring(node)
    return ast.get_docstring(tree)
