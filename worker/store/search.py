"""Finds studies by how a word of the patient's name, the patient id or the accession number starts."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, bindparam, delete, false, insert, select

from worker.common.errors import FilterError
from worker.store.tables import studies
from worker.store.tables.intake import search_terms

SEARCHED = ("patient_name", "patient_id", "accession")
MAX_WORDS = 8
TERM_CHARACTERS = 64
LAST_CHARACTER = "\U0010ffff"
# Unicode does not take these apart into a letter and an accent.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_BETWEEN_WORDS = re.compile(r"[\s^=,]+")
_RUN = re.compile(r"\d+|[^\W\d_]+")

_FORGET = delete(search_terms).where(search_terms.c.study_id.in_(bindparam("ids", expanding=True)))
_ADD = insert(search_terms)


def make_searchable(connection: Connection, identities: Collection[Mapping[Any, Any]]) -> None:
    """Index the studies for search. Call it when one is new, or its name, id or accession has changed."""
    if not identities:
        return
    connection.execute(_FORGET, {"ids": [study["id"] for study in identities]})
    if rows := [{"study_id": study["id"], "term": term} for study in identities for term in terms_of(study)]:
        connection.execute(_ADD, rows)


def terms_of(study: Mapping[Any, Any]) -> list[str]:
    """Return a study's search terms.

    Each value is indexed whole, by word, and by runs of letters or digits, so that `12` finds `MRN-0012`.
    """
    values = [study[column] for column in SEARCHED]
    for former in study.get("former_identities") or ():  # A letter or a referrer may still use them.
        values += [former.patient_name, former.patient_id]
    if not (study["patient_name"] or study["patient_id"]):  # It is listed under its file's name.
        values.append(study.get("file_name", ""))
    terms: set[str] = set()
    for value in values:
        for spelling in _plain(value).split("="):
            for piece in (spelling, *_BETWEEN_WORDS.split(spelling), *_RUN.findall(spelling)):
                term = _term(piece)
                terms.update((term, term.lstrip("0")))
    terms.discard("")
    # What finds a term also finds any longer one that starts with it.
    return sorted(term for term in terms if not any(other.startswith(term) for other in terms - {term}))


def matching(search: str) -> ColumnElement[bool]:
    """Match the rows of `studies` in which every typed word is the start of a search term."""
    starts = sorted({_term(word) for word in _BETWEEN_WORDS.split(_plain(search))} - {""})
    if len(starts) > MAX_WORDS:
        raise FilterError(f"A search may have at most {MAX_WORDS} words.")
    return and_(*(studies.c.id.in_(_studies_with_prefix(start)) for start in starts)) if starts else false()


def _studies_with_prefix(start: str) -> Select[int]:
    term = search_terms.c.term
    return select(search_terms.c.study_id).where(term >= start, term < start + LAST_CHARACTER)


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    return "".join(letter for letter in letters if not unicodedata.category(letter).startswith("M"))


def _term(piece: str) -> str:
    return "".join(_RUN.findall(piece))[:TERM_CHARACTERS]
