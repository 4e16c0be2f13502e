"""Makes more rewordings and near misses, by editing questions and by filling templates."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sets import OWN

UNSPACED = ("ja", "zh")
NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]{2,}")
LONG_WORD = re.compile(r"\b[^\W\d]{5,}\b")


@dataclass
class Family:
    """Questions that one answer serves, and questions near them that it does not."""

    lang: str
    same: list[str]
    different: list[str]

    def texts(self) -> list[str]:
        return self.same + self.different


def lines(path: Path) -> Iterator[tuple[str, str, str]]:
    """Yields the two words before a line's colon, and what follows it."""
    for line in path.read_text().splitlines():
        if line and not line.startswith("#"):
            head, body = line.split(": ", 1)
            first, second = head.split()
            yield first, second, body


@cache
def rules(kind: str, lang: str) -> list[list[str]]:
    return [body.split(" | ") for *head, body in lines(OWN / "edits.txt") if head == [kind, lang]]


@cache
def pattern(item: str, lang: str) -> re.Pattern[str]:
    start, edge = "^" * item.startswith("^"), "" if lang in UNSPACED else r"[\w'-]"
    phrase = re.escape(item.lstrip("^"))
    return re.compile(f"{start}(?<!{edge}){phrase}(?!{edge})" if edge else start + phrase, re.IGNORECASE)


def substitute(kind: str, text: str, lang: str, rng: random.Random) -> str:
    """Puts another item of some rule in the place of one that the text holds."""
    found = [
        (items, item, at)
        for items in rules(kind, lang)
        for item in items
        if item != "-" and (at := pattern(item, lang).search(text))
    ]
    if not found:
        return text
    items, item, at = rng.choice(found)
    other = rng.choice([other for other in items if other != item]).lstrip("^")
    other = "" if other == "-" else other.capitalize() if at[0][0].isupper() else other
    return " ".join((text[: at.start()] + other + text[at.end() :]).split())


def change_sense(text: str, lang: str, rng: random.Random) -> tuple[str, str]:
    """Returns the text with a synonym for one of its words, and with a word of another sense there. Either may be the text."""
    found = [
        (senses, sense, at)
        for senses in rules("senses", lang)
        for sense in senses
        for word in sense.split("/")
        if word in text.lower() and (at := pattern(word, lang).search(text))
    ]
    if not found:
        return text, text
    senses, sense, at = rng.choice([one for one in found if "/" in one[1]] * 3 + found)
    synonym = rng.choice([word for word in sense.split("/") if word != at[0].lower()] or [at[0]])
    other = rng.choice(rng.choice([other for other in senses if other != sense]).split("/"))
    return text[: at.start()] + synonym + text[at.end() :], text[: at.start()] + other + text[at.end() :]


def attach(kind: str, text: str, lang: str, rng: random.Random) -> str:
    if not rules(kind, lang):
        return text
    item, space = rng.choice([item for items in rules(kind, lang) for item in items]), "" if lang in UNSPACED else " "
    if kind == "before" or item.startswith("@ "):
        return item.removeprefix("@ ") + space + text
    if kind == "after" or item[-1] in ".。":
        return text + space + item
    body = text.rstrip("?.! ")
    return body + space + item + text[len(body) :]


def restyle(text: str, rng: random.Random) -> str:
    body = text.rstrip("?.!？。 ")
    return rng.choice([body.lower(), body[:1].upper() + body[1:] + "?", body + "??", body.replace(",", "")])


def mistype(text: str, rng: random.Random, known: Counter[str]) -> str:
    """Drops, doubles or transposes a letter inside a word."""
    words = list(LONG_WORD.finditer(text))
    if not words:
        return text
    at = rng.choice(words)
    word, i = at[0], rng.randrange(1, len(at[0]) - 2)
    slip = rng.choice(
        [word[:i] + word[i + 1 :], word[:i] + word[i] + word[i:], word[:i] + word[i + 1] + word[i] + word[i + 2 :]]
    )
    return text if slip.lower() in known else text[: at.start()] + slip + text[at.end() :]


def topic_words(text: str, known: Counter[str]) -> list[re.Match[str]]:
    """The words of a text that few other texts have."""
    rare = max(known.total() // 1500, 3)
    return [at for at in re.finditer(r"[^\W\d]{3,}", text) if known[at[0].lower()] <= rare]


def swap(text: str, rng: random.Random, known: Counter[str]) -> str:
    """Exchanges two topic words, unless they stand in a list or a comparison, where order is free."""
    words = topic_words(text, known)
    if len(words) < 2:
        return text
    a, b = sorted(rng.sample(words, 2), key=re.Match.start)
    between = text[a.end() : b.start()]
    if len(between) < 3 or re.search(r",|\b(and|or|vs|versus|dan|atau|und|oder|y|o|et|ou|e)\b", between):
        return text
    return text[: a.start()] + b[0] + between + a[0] + text[b.end() :]


def misread(text: str, rng: random.Random, known: Counter[str], by_start: dict[str, list[str]]) -> str:
    """Replaces a topic word with a real word that starts alike and is no form of it."""
    options = [
        (at, other)
        for at in topic_words(text, known)
        for other in by_start.get(at[0][:3].lower(), [])
        if abs(len(other) - len(at[0])) <= 1 and other[: min(len(other), len(at[0]), 6) - 1] not in at[0].lower()
    ]
    if not options:
        return text
    at, other = rng.choice(options)
    return text[: at.start()] + other + text[at.end() :]


def qualify(text: str, rng: random.Random) -> str:
    places = list(re.finditer(r"\b(my|the|a|your) (?=\w{3})", text))
    if not places:
        return text
    end = rng.choice(places).end()
    return f"{text[:end]}{rng.choice(rules('qualifies', 'en')[0])} {text[end:]}"


def rename(text: str, rng: random.Random, names: list[str]) -> str:
    found = list(NAME.finditer(text))
    if not found:
        return text
    at = rng.choice(found)
    return text[: at.start()] + rng.choice(names) + text[at.end() :]


def twist(text: str, lang: str, rng: random.Random) -> str:
    """Makes another question of a text, by an edit that its own language's rules allow."""
    options = [
        attach("narrows", text, lang, rng),
        attach("narrows", text, lang, rng),
        substitute("different", text, lang, rng),
    ]
    return rng.choice([option for option in options if option != text] or [text])


def extend(families: list[Family], base: list[Family]) -> None:
    """Adds a rewording and a near miss or two to each family. The words of base tell real words from slips."""
    known = Counter(
        word for family in base for text in family.texts() for word in re.findall(r"[^\W\d]+", text.lower())
    )
    by_start: dict[str, list[str]] = {}
    for word in sorted(known):
        by_start.setdefault(word[:3], []).append(word)
    names = sorted({name for family in base if family.lang == "en" for name in NAME.findall(family.same[0])})
    for family in families:
        extend_one(family, known, by_start, names)


def extend_one(family: Family, known: Counter[str], by_start: dict[str, list[str]], names: list[str]) -> None:
    lang, rng = family.lang, random.Random(family.same[0])
    english = lang == "en"
    harmless: list[tuple[float, Callable[[str], str]]] = [
        (0.6, lambda text: substitute("same", text, lang, rng)),
        (0.12 * (lang not in UNSPACED), lambda text: mistype(text, rng, known)),
        (0.3, lambda text: restyle(text, rng)),
        (0.2, lambda text: attach("before", text, lang, rng)),
        (0.15, lambda text: attach("after", text, lang, rng)),
    ]
    harmful: list[tuple[float, Callable[[str], str]]] = [
        (0.7, lambda text: substitute("different", text, lang, rng)),
        (0.4, lambda text: attach("narrows", text, lang, rng)),
        (0.15 * english, lambda text: swap(text, rng, known)),
        (0.1 * english, lambda text: misread(text, rng, known, by_start)),
        (0.15 * english, lambda text: qualify(text, rng)),
        (0.5 * english, lambda text: rename(text, rng, names)),
    ]

    def reword(text: str) -> str:
        for chance, edit in harmless:
            text = edit(text) if rng.random() < chance else text
        return text

    originals = family.same[:2]
    if (text := reword(rng.choice(originals))) not in family.same:
        family.same.append(text)
    for chance, edit in harmful:
        original = rng.choice(originals)
        if rng.random() < chance and (text := edit(original)).lower() not in map(str.lower, family.same):
            # Near misses get harmless edits too, or those would mark a rewording.
            family.different.append(reword(text) if rng.random() < 0.4 else text)
    synonym, contrast = change_sense(rng.choice(family.same[:3]), lang, rng)
    if synonym not in family.same:
        family.same.append(synonym)
    if contrast.lower() not in map(str.lower, family.same):
        family.different.append(contrast)
    if lang not in UNSPACED and rng.random() < 0.35 and (text := mistype(originals[0], rng, known)) not in family.same:
        family.same.append(text)


def from_templates() -> Iterator[Family]:
    slots: dict[str, list[str]] = {}
    for lang, count, body in lines(OWN / "templates.txt"):
        if lang == "slot":
            slots[count] = body.split(" | ")
            continue
        for number in range(int(count)):
            same, *different = fill(body, slots, number).split(" ! ")
            yield Family(lang, same.split(" = "), different)


def fill(template: str, slots: dict[str, list[str]], number: int) -> str:
    """Fills the slots for the template's nth family. {a:b} puts b's value at the @ in a's."""

    def value(name: str) -> str:
        if ":" in name:
            frame, inner = name.split(":")
            return random.Random(number).choice(slots[frame]).replace("@", value(inner))
        slot, place = name.rstrip("23"), int(name[-1]) - 1 if name[-1] in "23" else 0
        values = slots[slot]
        first = values[number % len(values)]
        if "/" in first:
            return first.split("/")[place]
        others = random.Random(f"{slot}{number}").sample(
            [other for other in values if other != first], min(2, len(values) - 1)
        )
        return [first, *others][place]

    return re.sub(r"\{(.+?)\}", lambda at: value(at[1]), template)
