"""Looks up the words of a line in the vocabulary (`vocabulary.toml`, and a site's own file)."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel, ValidationError

from pipeline.core.errors import ThyradError

BUILT_IN = Path(__file__).with_name("vocabulary.toml")
MAX_JOINED_LETTERS = 30

_CHINESE = "\u4e00-\u9fff"
_TOKEN = re.compile(rf"[{_CHINESE}]+|[^\W\d_{_CHINESE}]+|\d+(?:[./,]\d+)?|#")
_MISREADINGS = (
    (r"\b[l1|](?=[A-Z]{2})", "I"),
    (r"(?<=[A-Z])0(?=[A-Z])", "O"),
    (r"\bIZ[O0]\b", "IZQ"),
    (r"\bTry\b", "Trv"),
)
"""Glyphs that look alike in a screen's font."""


class VocabularyError(ThyradError):
    """A site's vocabulary file cannot be used."""


class Meaning(StrEnum):
    RIGHT = auto()
    LEFT = auto()
    ISTHMUS = auto()
    TRANSVERSE = auto()
    LONGITUDINAL = auto()
    UPPER = auto()
    MID = auto()
    LOWER = auto()
    NODULE = auto()
    LOBE = auto()
    GLAND = auto()
    LYMPH_NODE = auto()
    NECK_LEVEL = auto()
    THYROID_BED = auto()
    OTHER = auto()
    NUMBER = auto()
    FILLER = auto()
    LENGTH = auto()
    WIDTH = auto()
    DEPTH = auto()
    DISTANCE = auto()
    NOT_A_DISTANCE = auto()
    IMAGE_DEPTH = auto()


class CodeRole(StrEnum):
    """What a code does in a measurement report. `vocabulary.toml` explains each."""

    SITE = auto()
    SIDE = auto()
    NAME = auto()
    IDENTIFIER = auto()
    SELECTION = auto()
    DERIVATION = auto()
    MEASURED = auto()
    CALCULATION = auto()
    OTHER_ORGAN = auto()
    READER = auto()
    NONE = auto()
    """For a site to take a built-in role away."""


class Word(NamedTuple):
    text: str
    """In capitals, without accents."""
    meanings: frozenset[Meaning]
    """Empty for a number and for an unknown word."""
    weak: bool

    @property
    def is_unknown(self) -> bool:
        return not self.meanings and self.text.isalpha()


def _without_backspace(pattern: re.Pattern[str]) -> re.Pattern[str]:
    if "\b" in pattern.pattern:
        raise ValueError("in double quotes, \\b is a backspace. Use single quotes")
    return pattern


class _File(BaseModel, extra="forbid"):
    weak: list[str] = []
    ignore: list[Annotated[re.Pattern[str], AfterValidator(_without_backspace)]] = []
    words: dict[Meaning, list[str]] = {}
    codes: dict[str, str] = {}
    code_roles: dict[CodeRole, list[str]] = {}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    meanings: dict[str, frozenset[Meaning]]
    weak: frozenset[str]
    ignored: Sequence[re.Pattern[str]]
    codes: dict[str, str]
    code_roles: dict[str, CodeRole]

    def text_of(self, scheme: str, value: str, meaning: str) -> str:
        """Return the words that a code of a measurement report stands for."""
        keys = _code_keys(scheme, value, meaning)
        return next((self.codes[key] for key in keys if key in self.codes), meaning)

    def role_of(self, scheme: str, value: str, meaning: str) -> CodeRole | None:
        return next(filter(None, map(self.code_roles.get, _code_keys(scheme, value, meaning))), None)

    def words_in(self, line: str) -> list[Word]:
        """Split a line into words and numbers, each with its meanings."""
        for pattern in self.ignored:
            line = pattern.sub(" ", line)
        for misread, meant in _MISREADINGS:
            line = re.sub(misread, meant, line)
        parts = [part for token in tokens_of(line) for part in self._separated(token)]
        return [Word(part, self.meanings.get(part, frozenset()), part in self.weak) for part in parts]

    def _separated(self, token: str) -> list[str]:
        """Split known words that have no space between them: Chinese, or a space that was not read."""
        if token in self.meanings or not token.isalpha() or len(token) > MAX_JOINED_LETTERS:
            return [token]
        is_chinese = bool(re.match(f"[{_CHINESE}]", token))
        for end in range(len(token) - 1, 0, -1):
            head = token[:end]
            # Short and weak words would make names out of known words: WRIGHT, LINDER.
            if head in self.meanings and (is_chinese or self._can_join(head)):
                rest = self._separated(token[end:])
                if is_chinese or all(map(self._can_join, rest)):
                    return [head, *rest]
        return [token[0], *self._separated(token[1:])] if is_chinese and token[1:] else [token]

    def _can_join(self, word: str) -> bool:
        return word in self.meanings and word not in self.weak and len(word) > 1


def _code_keys(scheme: str, value: str, meaning: str) -> list[str]:
    """Return the keys that may name a code, the most specific first. SNM3 is an older name of SRT."""
    return [key.upper() for key in (f"{scheme.replace('SNM3', 'SRT')}:{value}", f"*:{value}", meaning)]


def tokens_of(text: str) -> list[str]:
    """Split text into words and numbers, in capitals and without accents."""
    letters = unicodedata.normalize("NFKD", text.upper())
    return _TOKEN.findall("".join(letter for letter in letters if not unicodedata.combining(letter)).upper())


@cache
def load_vocabulary(site_file: Path | None = None) -> Vocabulary:
    """Load the built-in vocabulary. A word in a site's file takes the meanings that the site gives it."""
    meanings: dict[str, frozenset[Meaning]] = {}
    weak: set[str] = set()
    ignored: list[re.Pattern[str]] = []
    codes: dict[str, str] = {}
    roles: dict[str, CodeRole] = {}
    for path in filter(None, (BUILT_IN, site_file)):
        file = _load(path)
        listed: dict[str, set[Meaning]] = defaultdict(set)
        for meaning, words in file.words.items():
            for word in _single_words(words, path):
                listed[word].add(meaning)
        meanings |= {word: frozenset(found) for word, found in listed.items()}
        weak = (weak - listed.keys()) | set(_single_words(file.weak, path))
        ignored += file.ignore
        codes |= {code.upper(): text for code, text in file.codes.items()}
        roles |= {code.upper(): role for role, with_role in file.code_roles.items() for code in with_role}
    return Vocabulary(meanings, frozenset(weak), ignored, codes, roles)


def _load(path: Path) -> _File:
    try:
        return _File.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise VocabularyError(f"The vocabulary {path} cannot be read as UTF-8 TOML: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(str(part) for part in problem["loc"] if part != "[key]")
        raise VocabularyError(f"In the vocabulary {path}, {place} is not valid: {problem['msg']}.") from None


def _single_words(words: Iterable[str], path: Path) -> list[str]:
    for word in words:
        if len(tokens_of(word)) != 1:
            raise VocabularyError(f"In the vocabulary {path}, {word!r} is not a single word.")
    return [tokens_of(word)[0] for word in words]
