"""What a study's description says was examined, in the common languages.

Skipping a thyroid costs more than analysing a kidney, whose pixels will say that it is no neck. So any
mention of the thyroid keeps a study, as does the neck in its own right, and only unmistakable words skip one.
"""

# ruff: noqa: RUF001 - the Cyrillic letters are meant.

import re
import unicodedata
from collections.abc import Iterable

# Patterns over lower-case text without accents.
_THYROID = (
    r"th?[iy]r[eo]+[iy]?[dt]|thyro|thyreo|\bthyr?\b|\bsd\b|ti ?rads|schilddr|schildklier|sk[oj]+ldk"
    r"|skjoldbrusk|kilpirauha|tarczyc|stitn|pajzsmirigy|goit|struma|bocio|gozzo|guatr|щитовид|щитоподіб"
    r"|θυρεοειδ|甲状腺|甲狀腺|갑상|درقي|התריס|tuyen giap"
)
_NECK = (
    r"neck|hals(?!schlag|gef|arter|lymph|slagader|kar)|\bcou\b|cuello|\bcollo\b|pescoco|cervical|boyun"
    r"|\bszy[ij]\b|\bше[ияю]\b|[颈頸頚]部|경부"
)
_AND = r"[,;/+&、，及和与與]|\b(?:and|with|incl|und|mit|et|avec|e|y|con|en|och|og|ja|ve|i|и|및)\b"
_IN_THE_NECK = ("carotid", "salivary gland", "lymph node")
_OTHERS = {
    "carotid": r"[ck]arot[iy]|halsschlag|halsgef|halsarter|halsslagader|supra ?aort|sovra ?aort|\btsa\b"
    r"|сонн|брахиоцефал|[颈頸頚][动動][脉脈]|경동맥",
    "salivary gland": r"saliva|parot[ií]|submandib|submaxil|speichel|speeksel|slinian|tukuruk|слюнн"
    r"|唾液腺|腮腺|耳下腺|침샘|타액선",
    "lymph node": r"l[iy][mn](ph|f)|ganglio|лимф|淋巴|リンパ|림프",
    "breast": r"breast|mamm[ao]|\bmamas?\b|mamari|\bseins?\b|\bbrust|\bborst|piersi|\bmeme\b|axill"
    r"|молочн|乳腺|乳房|유방",
    "heart": r"[ck]ardi[aoq]|heart|\bherz|\bcoeur|corazon|\bcuore|\btte\b|\btee\b"
    r"|сердц|эхокг|心脏|心臓|心エコ|심장",
    "abdomen": r"abdom|\babd\b|addom|bauch|\bbuik|brzus|\bbatin|liver|\bleber|\bfoie\b|higado|fegato|hepat"
    r"|gallbl|biliar|pan[ck]rea|spleen|appendi|\baorta|брюшн|печен|腹部|복부",
    "urinary tract": r"kidney|\brenal|\bniere|\breins?\b|rinon|bladder|prostat|scrot|escrot"
    r"|testi[cs]|\bhoden|почек|泌尿",
    "pelvis": r"pelvi|obstet|pregnan|fo?etal|schwanger|grossesse|embaraz|gravid|g[iy]na?e[ck]o"
    r"|vaginal|uter[iou]|ovar[iy]|\bob\b|малого таза|妇科|产科",
    "limb": r"shoulder|elbow|wrist|\bknee|ankle|\bhips?\b|\blegs?\b|extremit|\bdvt\b|schulter|\bknie|epaule"
    r"|genou|hombro|rodilla|spalla|ginocchio|ombro|joelho|下肢|上肢",
    "chest": r"\bchest|t[h]?orax|pleura|\blungs?\b",
}


def _plain(text: str) -> str:
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return unicodedata.normalize("NFC", "".join(letters))


_NAMES_THYROID, _NAMES_NECK = (re.compile(_plain(pattern)) for pattern in (_THYROID, _NECK))
_SKIP = {name: re.compile(_plain(pattern)) for name, pattern in _OTHERS.items()}


def names_thyroid(description: str) -> bool:
    return bool(_NAMES_THYROID.search(_searchable(description)))


def is_thyroid_examination(description: str) -> bool:
    """Return whether the description names the thyroid, or the neck in its own right."""
    names_neck = _NAMES_NECK.search(_searchable(description)) and not other_examination(description)
    return bool(names_thyroid(description) or names_neck)


def other_examination(description: str, hints: Iterable[str] = ()) -> str | None:
    """Return the body part that the description names, unless it or a hint suggests the thyroid."""
    text = _searchable(description)
    other = next((name for name, pattern in _SKIP.items() if pattern.search(text)), None)
    if other is None:
        return None
    hints = [_searchable(hint) for hint in hints]
    if any(map(_NAMES_THYROID.search, [text, *hints])):
        return None
    # In "neck lymph nodes", or as the body part of a carotid study, the neck only says where they are.
    parts = [_searchable(part) for part in re.split(_AND, description, flags=re.IGNORECASE)]
    elsewhere = [part for part in parts if not any(_SKIP[name].search(part) for name in _IN_THE_NECK)]
    if other not in _IN_THE_NECK:
        elsewhere += hints
    return None if any(map(_NAMES_NECK.search, elsewhere)) else other


def _searchable(text: str) -> str:
    plain = text if text.isascii() else _plain(text)
    return re.sub(r"[\W_]+", " ", plain.casefold().replace("\u0131", "i"))
