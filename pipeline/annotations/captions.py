"""Decides which lines of a screen are captions, and which pane each one labels."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from pipeline.annotations.labels import combined, label_of
from pipeline.annotations.recogniser import ReadLine
from pipeline.annotations.vocabulary import Meaning, Vocabulary, Word
from pipeline.core.annotations import Label
from pipeline.views.box import Box

MIN_CONFIDENCE = 0.4
MIN_DECISIVE_CONFIDENCE = 0.7
"""For a character that alone tells RT from LT, or #1 from #7."""

_DECISIVE = re.compile(r"[\d左右]|\b[RL]T?(?![A-Z])", re.IGNORECASE)
_NOT_IN_CAPTIONS = {
    Meaning.LENGTH,
    Meaning.WIDTH,
    Meaning.DEPTH,
    Meaning.DISTANCE,
    Meaning.NOT_A_DISTANCE,
    Meaning.IMAGE_DEPTH,
}


def pane_captions(
    lines: Sequence[ReadLine], panes: Sequence[Box], vocabulary: Vocabulary, name_words: Collection[str]
) -> list[Label]:
    """Return each pane's label. `name_words` are those of the patient's name."""
    labels: list[list[Label]] = [[] for _ in panes]
    captions: list[ReadLine] = []
    for line in lines:
        for part in _split_between_panes(line, panes, vocabulary):
            index = nearest_pane(part.box, panes)
            words = vocabulary.words_in(_legible(part))
            if _is_caption(words, part.box, panes[index], name_words) and (label := label_of(words)):
                labels[index].append(label)
                captions.append(line)
    found = [combined(pane_labels) for pane_labels in labels]

    # One caption on a split screen is for both panes, unless the other may have one of its own.
    if len(panes) == 2 and bool(labels[0]) != bool(labels[1]):
        labelled, bare = (0, 1) if labels[0] else (1, 0)
        # Beside a lone "RT" there may be an "LT" whose letters touch, and which was taken for one glyph.
        is_short = all(len(line.text.strip()) <= 2 for line in captions)
        if not is_short and not any(
            _may_be_caption(line, captions, panes[bare], vocabulary) for line in lines
        ):
            found[bare] = replace(found[labelled], plane=None)
    return found


def nearest_pane(box: Box, panes: Sequence[Box]) -> int:
    """Return the index of the pane that a line's middle is in, or nearest to."""
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    gaps = [max(pane.left - x, x - pane.right, 0) + max(pane.top - y, y - pane.bottom, 0) for pane in panes]
    return gaps.index(min(gaps))


def _legible(line: ReadLine) -> str:
    """Return the line's text with each doubtful character replaced, so that its word is not known."""
    characters = []
    for at, (character, confidence) in enumerate(zip(line.text, line.confidences, strict=True)):
        limit = MIN_DECISIVE_CONFIDENCE if _DECISIVE.match(line.text, at) else MIN_CONFIDENCE
        characters.append("X" if character.isalnum() and confidence < limit else character)
    return "".join(characters)


def _is_caption(words: Sequence[Word], box: Box, pane: Box, name_words: Collection[str]) -> bool:
    known = [word for word in words if word.meanings - _NOT_IN_CAPTIONS]
    unknown = sum(word.is_unknown for word in words)
    if all(word.text in name_words for word in known):
        return False
    strong = [word for word in known if not word.weak]
    is_beside = not pane.left <= (box.left + box.right) / 2 <= pane.right
    if is_beside and not any(
        word.meanings - {Meaning.GLAND, Meaning.OTHER, Meaning.FILLER} for word in strong
    ):
        return False  # Settings and the preset stand there.
    if box.bottom <= pane.top and unknown and len(strong) < max(2, unknown):
        return False  # Names stand there.
    if not strong:
        # "R1" and "re TR" are captions, and so is "LG" under a pane. "L" and "LE" at its top are marks.
        is_numbered = len(words) == 2 and words[0].text in ("R", "L", "N") and words[1].text in "123456"
        is_low = box.top > (pane.top + pane.bottom) / 2 and len(known[0].text) > 1
        return not unknown and (is_numbered or is_low or len({word.text for word in known}) > 1)
    return len(known) > 1 or not unknown or words[0] is known[0] or bool(label_of(words).number)


def _split_between_panes(line: ReadLine, panes: Sequence[Box], vocabulary: Vocabulary) -> list[ReadLine]:
    """Split a line that crosses from one pane into the next, if each part names a side or a plane."""
    for pane in panes:
        if not line.box.left < pane.left < line.box.right or pane.left == min(other.left for other in panes):
            continue
        seam = (pane.left - line.box.left) / line.box.width * len(line.text)
        spaces = [at for at, character in enumerate(line.text) if character == " "]
        at = min(spaces, key=lambda space: abs(space - seam), default=0)
        left = ReadLine(line.box._replace(right=pane.left - 1), line.text[:at], line.confidences[:at])
        right = ReadLine(line.box._replace(left=pane.left + 1), line.text[at:], line.confidences[at:])
        first, second = (label_of(vocabulary.words_in(part.text)) for part in (left, right))
        if (first.side and second.side) or (first.plane and second.plane):
            return [left, right]
    return [line]


def _may_be_caption(line: ReadLine, captions: Sequence[ReadLine], pane: Box, vocabulary: Vocabulary) -> bool:
    """Return whether a line that was passed over may be the pane's caption.

    It may be misread, or be a side that is also the patient's name.
    """
    if line in captions or not pane.left <= (line.box.left + line.box.right) / 2 <= pane.right:
        return False
    if any(abs(line.box.top - caption.box.top) < 2 * caption.box.height for caption in captions):
        return True
    words = vocabulary.words_in(line.text)
    return line.box.bottom > pane.top and bool(label_of([word for word in words if not word.weak]).side)
