"""Finds the files that a manifest names, even if it was written on another computer."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from pipeline.sheets.cells import tidy
from training.data.drawings import DataError
from training.data.manifest.columns import Column


class FileFinder:
    """Resolves paths relative to a manifest's folder, and caches the folder listings."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries: dict[Path, dict[str, list[str]]] = {}

    def find(self, column: Column, text: str) -> Path:
        """Return the file that a cell names, or raise `DataError`.

        An absolute path that does not exist here is searched for beside the manifest, longest suffix first.
        """
        written = PureWindowsPath(text.strip('"'))
        if os.path.isfile(path := self._folder / written.as_posix()):  # noqa: PTH113 - It bears overlong names.
            return path
        if written.anchor:
            parts = written.parts[1:]
            tries = [(Path("/"), parts), *((self._folder, parts[start:]) for start in range(len(parts)))]
        else:
            tries = [(self._folder, written.parts)]
        for folder, ending in tries:
            matches = self._matching(folder, ending)
            if len(matches) > 1:
                raise DataError(f"{column} {text!r} fits {len(matches)} files. Write its exact name.")
            if matches:
                return matches[0]
        raise DataError(f"{column} {text!r} was not found. Give its path from the manifest's folder.")

    def _matching(self, folder: Path, parts: Sequence[str]) -> list[Path]:
        """List the matching files, ignoring letter case and a missing extension, which Windows hides."""
        paths = [folder]
        for part in parts:
            paths = [path / name for path in paths for name in self._names(path).get(_normalised(part), [])]
        return [path for path in paths if path.is_file()]

    def _names(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._entries:
            names = self._entries[folder] = defaultdict(list, {"..": [".."]})
            for path in folder.glob("*"):
                for spelling in {path.name, path.stem}:
                    names[_normalised(spelling)].append(path.name)
        return self._entries[folder]


def _normalised(name: str) -> str:
    return tidy(name).casefold()
