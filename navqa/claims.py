"""Cutting an answer into the separate things that it states."""

import re
from typing import NamedTuple

from navqa.text import as_sentence, content_words, sentences, words

_LINKS = "because|so that|and then|but|after|before|until|when|while|whereas|although|since"
_LINKS_AFTER_COMMA = "and|so|then|which|who|where|as|yet"
_BREAK = re.compile(
    rf"(?:[;:]\s+|\s*\u2014\s*|,?\s+(?=(?:{_LINKS})\s)|,\s+(?=(?:{_LINKS_AFTER_COMMA}|he|she|they|it|[a-z]+ing)\s))"
)
_OPENING_LINK = re.compile(
    rf"^(?:(?:{_LINKS}|{_LINKS_AFTER_COMMA}|later|finally|first|of)\b,?\s+)+", re.IGNORECASE
)
_SUBJECT = re.compile(r"(?:An?|The|Their|His|Her|Its|He|She|It|They|Some|Two|Three)\b")
FEWEST_WORDS = 2


class Claim(NamedTuple):
    # The clause as a sentence of its own, without the word that links it to the one before.
    text: str
    # Its sentence, from the start to the end of this clause.
    so_far: str

    @property
    def stands_alone(self) -> bool:
        """Whether it has a subject of its own, unlike "causing it to fall"."""
        return self.text == self.so_far or bool(_SUBJECT.match(self.text))


def claims_of(sentence: str) -> list[Claim]:
    claims: list[Claim] = []
    start = 0
    for end in [*(found.start() for found in _BREAK.finditer(sentence)), len(sentence)]:
        clause, rest = sentence[start:end], sentence[end:]
        too_short = len(content_words(clause)) < FEWEST_WORDS or 0 < len(content_words(rest)) < FEWEST_WORDS
        if (too_short and words(rest)) or not words(clause):
            continue
        text = _OPENING_LINK.sub("", clause.lstrip(" ,;:\u2014"))
        claims.append(Claim(as_sentence(text), as_sentence(sentence[:end])))
        start = end
    return claims


def all_claims(text: str) -> list[str]:
    return [claim.text for sentence in sentences(text) for claim in claims_of(sentence)]
