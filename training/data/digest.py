"""A content hash of a sample: its pixels, outlines and labels, but not the location of its files."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from training.data.sample import Sample

_BOOKKEEPING = ("patient", "system", "sources")
_ONLY_IF_SET = ("others", "boxes", "test_only", "shares_group", "model_labels")
"""Hashed only when set, because existing bundles hold hashes from before these fields were added."""


def sample_digest(sample: Sample) -> bytes:
    """Return the SHA-256 of everything in a sample that training uses."""
    content = {name: value for name, value in asdict(sample).items() if name not in _BOOKKEEPING}
    content = {name: value for name, value in content.items() if value or name not in _ONLY_IF_SET}
    return hashlib.sha256(json.dumps(content, default=_content).encode()).digest()


def _content(value: Path | frozenset[str]) -> str | list[str]:
    if isinstance(value, Path):
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return sorted(value)
