"""Decides which tracks show one nodule."""

from collections.abc import Sequence

from pipeline.study.tracks import Track


def group_tracks(tracks: Sequence[Track]) -> list[list[Track]]:
    return [[track] for track in tracks]
