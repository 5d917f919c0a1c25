"""Defaults and choices that several commands share."""

from enum import StrEnum
from pathlib import Path

from platformdirs import user_cache_path

from pipeline.core.descriptors import System

CACHE = user_cache_path("thyrad")
STARTER = Path("starter")


class TargetName(StrEnum):
    ACR = System.ACR
    CTIRADS = System.CTIRADS
    EU = System.EU
    KWAK = System.KWAK
    KTIRADS = System.KTIRADS
    PATHOLOGY = "pathology"
