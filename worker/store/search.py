"""Finds studies by how a word of the patient's name, the patient id or the accession number starts."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, bindparam, delete, false, insert, select

from worker.common.errors import FilterError
from worker.store.tables import studies
from worker.store.tables.worklist import search_terms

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
    """Call it with the rows of studies that are new, or whose name, id or accession number has changed."""
    if not identities:
        return
    connection.execute(_FORGET, {"ids": [study["id"] for study in identities]})
    if rows := [{"study_id": study["id"], "term": term} for study in identities for term in terms_of(study)]:
        connection.execute(_ADD, rows)


def terms_of(study: Mapping[Any, Any]) -> list[str]:
    """Each value whole, word by word, and by its runs of letters or digits: `12` finds `MRN-0012`."""
    values = [study[column] for column in SEARCHED]
    if not (study["patient_name"] or study["patient_id"]):  # It is listed under its file's name.
        values.append(study.get("file_name", ""))
    spellings = [each for value in values for each in _plain(value).split("=")]
    pieces = (
        piece for each in spellings for piece in (each, *_BETWEEN_WORDS.split(each), *_RUN.findall(each))
    )
    terms = {each for term in map(_term, pieces) for each in (term, term.lstrip("0"))} - {""}
    # What finds a term also finds any longer one that starts with it.
    return sorted(term for term in terms if not any(other.startswith(term) for other in terms - {term}))


def matching(search: str) -> ColumnElement[bool]:
    """A condition on `studies`: every word that was typed starts one of its terms."""
    starts = sorted({_term(word) for word in _BETWEEN_WORDS.split(_plain(search))} - {""})
    if len(starts) > MAX_WORDS:
        raise FilterError(f"A search may have at most {MAX_WORDS} words.")
    return and_(*(studies.c.id.in_(_holders(start)) for start in starts)) if starts else false()


def _holders(start: str) -> Select[int]:
    term = search_terms.c.term
    return select(search_terms.c.study_id).where(term >= start, term < start + LAST_CHARACTER)


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    return "".join(each for each in letters if not unicodedata.category(each).startswith("M"))


def _term(piece: str) -> str:
    return "".join(_RUN.findall(piece))[:TERM_CHARACTERS]
