"""Palette colour lookup tables, plain and segmented (PS3.3 C.7.6.3.1.5 and C.7.9.2)."""

import numpy as np
from numpy.typing import NDArray

from pipeline.core.arrays import Pixels
from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.attributes import Attributes

_DISCRETE, _LINEAR, _INDIRECT = 0, 1, 2
_MAX_ENTRIES = 1 << 16


def palette_of(attributes: Attributes, big_endian: bool, stored_values: NDArray[np.int32]) -> Pixels:
    """The red, green and blue of each stored value."""
    channels = [_channel(attributes, name, big_endian, stored_values) for name in ("Red", "Green", "Blue")]
    palette = np.stack(channels, axis=1)
    # Entries that are declared as 16 bits and use only the low 8 are common.
    return (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)


def _channel(
    attributes: Attributes, name: str, big_endian: bool, stored_values: NDArray[np.int32]
) -> NDArray[np.uint16]:
    descriptor = attributes.numbers(f"{name}PaletteColorLookupTableDescriptor")
    plain = attributes.raw(f"{name}PaletteColorLookupTableData")
    data = plain or attributes.raw(f"Segmented{name}PaletteColorLookupTableData")
    if len(descriptor) != 3 or not data:
        raise _damaged()
    count = int(descriptor[0]) % _MAX_ENTRIES or _MAX_ENTRIES
    first, bits = int(descriptor[1]), descriptor[2]
    words = np.frombuffer(data, ">u2" if big_endian else "<u2", len(data) // 2).astype("<u2")
    packed = bits == 8 and (not plain or len(words) < count)
    entries = words.view(np.uint8).astype(np.uint16) if packed else words
    if not plain:
        entries = np.array(_expand(entries.tolist(), 1 if packed else 2), np.uint16)
    if len(entries) < count:
        raise _damaged()
    return entries[np.clip(stored_values - first, 0, count - 1)]


def _expand(words: list[int], word_bytes: int) -> list[int]:
    entries: list[int] = []
    position = 0
    copies_left = _MAX_ENTRIES
    while position + 2 < len(words) and len(entries) < _MAX_ENTRIES:
        if words[position] != _INDIRECT:
            position = _append_segment(words, position, entries)
            continue
        end = position + 2 + 4 // word_bytes
        offset = sum(word << 8 * word_bytes * place for place, word in enumerate(words[position + 2 : end]))
        source = offset // word_bytes
        copies_left -= words[position + 1]
        if copies_left < 0:
            raise _damaged()
        for _ in range(words[position + 1]):
            source = _append_segment(words, source, entries)
        position = end
    return entries


def _append_segment(words: list[int], position: int, entries: list[int]) -> int:
    """Return where the next segment starts."""
    kind, length = words[position : position + 2]
    if len(entries) + length > 2 * _MAX_ENTRIES:
        raise _damaged()
    if kind == _DISCRETE:
        entries += words[position + 2 : position + 2 + length]
        return position + 2 + length
    if kind != _LINEAR or not entries:
        raise _damaged()
    start, rise = entries[-1], words[position + 2] - entries[-1]
    entries += [round(start + rise * step / length) for step in range(1, length + 1)]
    return position + 3


def _damaged() -> RefusalError:
    return RefusalError(Reason.CORRUPT, "the colour palette is missing or damaged")
