"""From a text to its terms: phrases with their meanings, and quantities. Typing errors are mended on the way."""

import functools
import itertools
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

from hub.control.authoring.understanding import quantities
from hub.control.authoring.understanding.quantities import Quantity
from hub.words import fold

PAUSE = ","
"""Stands for any punctuation between clauses."""
ADDRESS = re.compile(r"\b(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{2}(?::[0-9a-f]{2}){5})\b", re.IGNORECASE)
"""A phone's, on the Wi-Fi."""
LONGEST_PHRASE = 5
_ENDINGS = [("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e")]
_WORD = r"[^\W_]+"


@dataclass(frozen=True)
class Lexicon:
    phrases: Mapping[tuple[str, ...], frozenset[str]]
    rooms: frozenset[str]
    devices: frozenset[str]
    qualifiers: frozenset[str]
    plain: frozenset[str]
    spellings: Mapping[str, str]
    words: frozenset[str]
    """All that it has, in any phrase or list."""


@dataclass(frozen=True)
class Term:
    text: str
    """In its plain form."""
    said: str
    meanings: frozenset[str] = frozenset()
    quantity: Quantity | None = None
    known: bool = True

    @property
    def rooms(self) -> frozenset[str]:
        return self.meanings & vocabulary().rooms

    @property
    def devices(self) -> frozenset[str]:
        return self.meanings & vocabulary().devices


def read_table(file: str) -> dict[str, Any]:
    return tomllib.loads((resources.files(__package__) / file).read_text(encoding="utf-8"))


@functools.cache
def vocabulary() -> Lexicon:
    table = read_table("vocabulary.toml")
    phrases: dict[tuple[str, ...], frozenset[str]] = {}
    for meaning, listed in itertools.chain(*(table[section].items() for section in ("rooms", "devices", "ideas"))):
        for phrase in (tuple(phrase.split()) for phrase in listed.split(",")):
            phrases[phrase] = phrases.get(phrase, frozenset()) | {meaning}
    qualifiers = frozenset(table["qualifiers"].split())
    plain = frozenset(table["plain"].split())
    words = frozenset(itertools.chain(qualifiers, plain, quantities.SPELLED, *phrases))
    return Lexicon(
        phrases, frozenset(table["rooms"]), frozenset(table["devices"]), qualifiers, plain, table["spellings"], words
    )


def of_name(name: str) -> list[Term]:
    """The terms of what a room or device is called."""
    return list(_terms(re.findall(_WORD, _simplified(name)), frozenset()))


def of_request(request: str, names: Iterable[Sequence[Term]]) -> list[Term]:
    """`names` are those of the house. Their words count as known, and "bedroom 2" holds no quantity if one is so."""
    names = list(names)
    own = frozenset(word for name in names for term in name for word in term.text.split())
    numbered = {(first.text, then.text) for name in names for first, then in itertools.pairwise(name)}
    text = re.sub(r"[a-z]{4,}", lambda word: _mended(word[0], own), _simplified(ADDRESS.sub("phone", request)))
    terms: list[Term] = []
    for piece in quantities.read(text):
        if isinstance(piece, str):
            words = re.findall(
                rf"{_WORD}|,", re.sub(r"[.;:!?()]| - (?=\w)", PAUSE, "to" if piece.strip() == "-" else piece)
            )
            terms += _terms(words, own)
        elif terms and (terms[-1].text, piece.said) in numbered:
            terms.append(Term(piece.said, piece.said))
        else:
            terms.append(Term(piece.said, piece.said, frozenset([f"#{piece.kind}"]), piece))
    return terms


def _simplified(text: str) -> str:
    spellings = vocabulary().spellings
    text = re.sub(r"['\u2019`]", "", text.replace("º", "°").replace("&", " and "))
    text = re.sub("[\u2013\u2014]", "-", unicodedata.normalize("NFC", text))
    return re.sub(r"[^\W\d_½]+", lambda word: spellings.get(fold(word[0])) or fold(word[0]), text).replace("_", " ")


def _terms(words: Sequence[str], own: frozenset[str]) -> Iterator[Term]:
    forms = [_forms(word, own) for word in words]
    at = 0
    while at < len(words):
        spans = (forms[at : at + length] for length in range(LONGEST_PHRASE, 0, -1))
        phrases = (phrase for span in spans for phrase in itertools.product(*span))
        if phrase := next((phrase for phrase in phrases if phrase in vocabulary().phrases), None):
            yield Term(" ".join(phrase), " ".join(words[at : at + len(phrase)]), vocabulary().phrases[phrase])
        else:
            plain = forms[at][0] if forms[at] else words[at].removesuffix("s") or words[at]
            yield Term(plain, words[at], known=bool(forms[at]) or plain in own or plain == PAUSE)
        at += len(phrase or "?")


def _forms(word: str, own: frozenset[str]) -> list[str]:
    """The known words of which this may be a form, itself first."""
    stems = [word.removesuffix(ending) + plain for ending, plain in _ENDINGS if word.endswith(ending)]
    stems += [stem[:-1] for stem in stems if stem[-1:] == stem[-2:-1]]  # "dimming"
    stems = [stem for stem in stems if len(stem) > 2 or stem == "go"]
    return [form for form in dict.fromkeys([word, *stems]) if form in vocabulary().words or form in own]


def _mended(word: str, own: frozenset[str]) -> str:
    """The word that matters which it is one slip away from, unless it is a known one."""
    if _forms(word, own) or word.removesuffix("s") in own:
        return word
    matter = (vocabulary().words - vocabulary().plain) | own
    for slip in _slips(word):
        stems = matter.intersection(_forms(slip, own))
        is_verb_form = len(word) > 6 and stems.isdisjoint(vocabulary().rooms)  # "burning" has nothing to do with a barn
        if stems and (slip in matter or slip.removesuffix("s") in matter or is_verb_form):
            return slip
    return word


def _slips(word: str) -> Iterator[str]:
    """The likeliest first. In a short word a wrong or added letter more often makes another real word."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    letters = "abcdefghijklmnopqrstuvwxyz"
    yield from (head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if tail[1:])
    yield from (head + tail[1:] for head, tail in cuts if tail[:1] == head[-1] or (tail and len(word) > 5))
    yield from (head + letter + tail for head, tail in cuts for letter in letters if tail or len(word) > 4)
    if len(word) > 5:
        yield from (head + letter + tail[1:] for head, tail in cuts if tail for letter in letters)
