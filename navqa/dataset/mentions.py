"""Who and what each event mentions, found from English word order with no model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import dropwhile, takewhile
from typing import NamedTuple

from navqa.text import FUNCTION_WORDS, stem

LONGEST_PHRASE = 4
_TOKEN = re.compile(r"[^\W_]+(?:-[^\W_]+)*|[,.;:!?]")
_DETERMINER = re.compile(r"an?|the|his|her|their|its|another|some|two|three")
_OPENS_A_CLAUSE = re.compile(r"[,.;:!?]|and|as|while|when|but|then|because|so|that|where|after|before|until")
_OF_PLACE = re.compile(
    r"in|into|inside|on|onto|at|by|of|from|off|up|down|over|under|above|below|across|along|through|behind|beside|"
    r"between|near|past|a?round|towards?"
)
_NOT_A_NOUN = re.compile(r".{3,}(?:[^fi]ly|ing|ed)|scene|screen|camera|shot|moment|time|while|way|side|end|background")


class Mention(NamedTuple):
    # A name, or a phrase such as "the flying squirrel".
    thing: str
    acts: bool
    is_place: bool


class _Phrase(NamedTuple):
    before: str
    words: list[str]
    after: str

    @property
    def opens_clause(self) -> bool:
        return bool(_OPENS_A_CLAUSE.fullmatch(self.before))


def mentions_in(texts: list[str], names: Iterable[str]) -> list[list[Mention]]:
    """Each text's mentions. A thing is called the same in all of them."""
    cast = {part: name for name in names for part in name.split() if part.istitle()}
    phrases = [list(_phrases(text, cast)) for text in texts]
    nouns = _nouns([one for found in phrases for one in found]) | cast.keys()
    parsed = [[(one, *split) for one in found if (split := _noun_of(one, nouns))] for found in phrases]
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for _, kind, noun in (one for found in parsed for one in found):
        kinds[stem(noun)].update([kind] if kind else [])

    latest: dict[str, str] = {}

    def thing(kind: str, noun: str) -> str:
        # "The red squirrel" is told from "the flying squirrel" only if the film itself keeps such a word.
        if kind and max(kinds[stem(noun)].values()) > 1:
            latest[stem(noun)] = f"the {kind} {noun}"
        return cast.get(noun) or latest.setdefault(stem(noun), f"the {noun}")

    def mentions(own: list[_Phrase], found: list[tuple[_Phrase, str, str]]) -> list[Mention]:
        actor = next((one for one in own if one.opens_clause), None)
        return [Mention(thing(*split), one is actor, bool(_OF_PLACE.fullmatch(one.before))) for one, *split in found]

    return list(map(mentions, phrases, parsed))


def _phrases(text: str, cast: dict[str, str]) -> Iterator[_Phrase]:
    """Names, and the words after each determiner. At the start of a clause those run on into its verb."""
    tokens = [".", *(token if token in cast else token.lower() for token in _TOKEN.findall(text)), "."]

    def is_content(word: str) -> bool:
        is_listed = word in FUNCTION_WORDS or word in cast or _DETERMINER.fullmatch(word) or _OF_PLACE.fullmatch(word)
        return word[0].isalpha() and not is_listed

    for at, token in enumerate(tokens):
        before = tokens[at - 2] if _DETERMINER.fullmatch(tokens[at - 1]) else tokens[at - 1]
        if token in cast:
            yield _Phrase(before, [token], tokens[at + 1])
        elif _DETERMINER.fullmatch(token):
            words = list(takewhile(is_content, tokens[at + 1 : at + 1 + LONGEST_PHRASE]))
            if words:
                yield _Phrase(before, words, tokens[at + 1 + len(words)])


def _nouns(phrases: list[_Phrase]) -> set[str]:
    """An object's phrase ends in its noun, and a subject's noun comes before "is" or a verb in -s."""
    # A comma straight after the first word may part two adjectives: "a small, grey animal".
    whole = [one for one in phrases if one.after != "of" and (one.after != "," or len(one.words) > 1)]
    nouns = {one.words[-1] for one in whole if not one.opens_clause or one.after in ("is", "are")}
    for one in phrases:
        verbs = [at for at, word in enumerate(one.words) if at and word.endswith("s")]
        if one.opens_clause and verbs and nouns.isdisjoint(one.words[: verbs[0] + 1]):
            nouns.add(one.words[verbs[0] - 1])
    return {noun for noun in nouns if not _NOT_A_NOUN.fullmatch(noun)}


def _noun_of(phrase: _Phrase, nouns: set[str]) -> tuple[str, str] | None:
    """The word that says which kind it is, if any, and the noun. "Frightened" is a passing state, and no kind."""
    compound = list(takewhile(nouns.__contains__, dropwhile(lambda word: word not in nouns, phrase.words)))
    if not compound:
        return None
    before = phrase.words[: phrase.words.index(compound[-1])]
    return before[-1] if before and not re.fullmatch(r".{3,}e[dn]", before[-1]) else "", compound[-1]
