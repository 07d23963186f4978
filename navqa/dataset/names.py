"""Characters' names, which a viewer cannot see, and the descriptions that take their place."""

import re
from collections import Counter
from collections.abc import Iterable

from pydantic import BaseModel, Field

from navqa.models.chat import Chat
from navqa.models.requests import Request
from navqa.prompting import Prompts
from navqa.tasks import Task
from navqa.text import FUNCTION_WORDS, sentences, shortened, words

MENTIONS_SHOWN = 3
_TITLE = r"(?:(?:Mr|Mrs|Ms|Dr)\.? )?"
_NOUN_PHRASE = r"(?:[Tt]he|[Aa]n?)(?: [a-z-]+){1,3}"
_ADJECTIVE = r"(?:[a-z-]+(?:ed|ful|ous)|young(?:er)?|old(?:er)?|little|poor)"
_EPITHET = rf"(?:[Tt]he|[Aa]n?) {_ADJECTIVE}(?: and(?: less| more)? {_ADJECTIVE})?"
_WORD = re.compile(r"[^\W\d_]+")
_NOT_NAMES = FUNCTION_WORDS | {
    "someone",
    "christmas",
    "english",
    "french",
    "american",
    "earth",
    "god",
    "mr",
    "mrs",
    "dr",
}


def names_in(texts: Iterable[str]) -> list[str]:
    """Words with a capital inside a sentence that the texts never write without one; the commonest first."""
    inside: Counter[str] = Counter()
    lower: set[str] = set()
    opening: Counter[str] = Counter()
    for sentence in dict.fromkeys(sentence for text in texts for sentence in sentences(text)):
        found = list(_WORD.finditer(sentence))
        lower.update(word[0] for word in found if word[0].islower())
        if sum(word[0].istitle() for word in found) > max(3, 0.7 * len(found)):
            continue  # a title, or text in Title Case
        for word in (word for word in found if word[0].istitle() and len(word[0]) > 1):
            if re.search(r"\b(?:[Tt]he|[Aa]n?) (?:[A-Z]\w+[ -])*$", sentence[: word.start()]):
                continue  # "the Red Lion" is a place or a thing
            if not re.search(r"^\W*$|[:\"\u201c]\W*$", sentence[: word.start()]):
                inside[word[0]] += 1
            elif re.match(r"(?:'s|\u2019s| [a-z]+[^s\W]s\b(?! (?:of|are|were)\b))", sentence[word.end() :]):
                opening[word[0]] += 1
    # "Rain falls" opens a sentence as "Mia runs" does, but seldom twice without ever being written "rain".
    inside.update({word: count for word, count in opening.items() if count > 1})
    return [name for name, _ in inside.most_common() if name.lower() not in lower | _NOT_NAMES]


def _mention(names: Iterable[str]) -> str:
    listed = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or r"(?!)"
    return rf"{_TITLE}(?P<name>{listed})(?: (?:{listed}))*\b"


def named_in(text: str, names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(found["name"] for found in re.finditer(rf"\b{_mention(names)}", text)))


def unnamed(text: str, looks: dict[str, str]) -> str:
    """The text with each name replaced by the same description everywhere."""
    mention = _mention(looks)

    def described(found: re.Match[str]) -> str:
        look = looks[found["name"]]
        opens_sentence = re.search(r"(?:^|[.!?] )$", found.string[: found.start()])
        return look[0].upper() + look[1:] if opens_sentence else look

    # The description takes the place of "the old man, Proog,", "a boy named Emo" and "the frightened Emo" whole.
    for form in (
        rf"{_NOUN_PHRASE}, {mention},",
        rf"{_NOUN_PHRASE},? (?:named|called) {mention}",
        rf"(?:{_EPITHET} |an? |the )?{mention}",
    ):
        text = re.sub(rf"\b{form}", described, text)
    return text


class Look(BaseModel):
    noun: str = Field(min_length=1, json_schema_extra={"pattern": "^[a-z]{2,14}$"})
    adjective: str = Field(json_schema_extra={"pattern": "^[a-z-]{0,20}$"})


def describe_characters(
    names: list[str], texts: list[str], known: dict[str, str], chat: Chat, prompts: Prompts
) -> Task[dict[str, str]]:
    """A short visual description for each name, such as "the old man". No two characters get the same."""
    notes = []
    for name in names:
        mentions = [shortened(text, 50) for text in texts if named_in(text, [name])][:MENTIONS_SHOWN]
        notes.append("\n".join([*([f"{name}: {known[name]}"] if known.get(name) else []), *mentions]))
    requests = [
        Request((prompts.fill("describe_character", name=name, notes=about),), 60)
        for name, about in zip(names, notes, strict=True)
    ]
    looks: dict[str, str] = {}
    for name, about, reply in zip(names, notes, (yield from chat.parsed(requests, Look)), strict=True):
        noun = next((word for word in reversed(words(reply.noun)) if word.title() not in names), "person")
        adjective = " ".join(word for word in words(reply.adjective) if word.title() not in names)
        if not (chat.strong or adjective in known.get(name, "").lower()):
            # A small model picks a passing state, such as "unharmed". A word that the notes put before the name lasts.
            epithet = re.search(rf"(?={_EPITHET} {re.escape(name)}\b)\w+ ([a-z-]+)", about)
            adjective = epithet[1] if epithet else ""
        stated = re.search(rf"\b(?:[Tt]he|[Aa]n?) ([a-z-]+ [a-z-]+)(?:,| named| called) {re.escape(name)}\b", about)
        look = stated[1] if stated else f"{adjective} {noun}".strip()
        options = (
            f"the {order}{look}" for order in ("", "other ", "third ", *(f"{n}th " for n in range(4, len(names) + 4)))
        )
        looks[name] = next(option for option in options if option not in looks.values())
    return looks
