"""A hash of all that a sample teaches, wherever its files lie."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from training.data.sample import Sample


def sample_digest(sample: Sample) -> bytes:
    return hashlib.sha256(json.dumps(asdict(sample), default=_content).encode()).digest()


def _content(value: Path | frozenset[str]) -> str | list[str]:
    if isinstance(value, Path):
        with value.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return sorted(value)
