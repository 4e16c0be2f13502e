"""Reads the data sets, and keeps their sealed rows from everything else."""

import gzip
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

Part = Literal["training", "tuning", "sealed"]
Row = dict[str, Any]

OWN = Path(__file__).parent / "data"

# Test sets use these fields because the verifier has not seen them: banks, beekeeping and sailing.
HELD_OUT = re.compile(
    r"\bbee(s|keep|hive)|\bsail|\bbank|\b(credit|debit|payment|my|the) card|\batm\b|\bpin\b|overdraft|top.?up|rekening|kartu (kredit|debit|saya)"
    r"|banco|banque|tarjeta de|kreditkarte|carte bancaire|銀行|クレジットカード|口座|银行|信用卡|은행|신용카드",
    re.IGNORECASE,
)


def part_of(row: Row) -> Part:
    """The part that a row belongs to, by the rules of train/split.

    A family's topic is its first question. A scenario's is its business, and the
    businesses outside the training part are left for the vote.
    """
    if "group" in row:
        return "training" if first_byte(business_of(row)) % 3 == 0 else "tuning"
    byte = first_byte(row["text"])
    return "training" if byte < 208 else "tuning" if byte < 240 else "sealed"


def business_of(row: Row) -> str:
    return str(row["group"]).split("/")[0]


def is_twist(row: Row) -> bool:
    return "#" in row["group"]


def first_byte(topic: str) -> int:
    return hashlib.sha256(topic.encode()).digest()[0]


def is_sealed_topic(topic: str) -> bool:
    """Whether a test set's topic is in its sealed part."""
    return first_byte(topic) % 3 == 2


def rows(path: Path) -> Iterator[Row]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        yield from map(json.loads, filter(str.strip, file))


def own(prefix: str, part: Part) -> list[Row]:
    """One part's rows of the files in data/ whose names start with prefix, without the fields that are held out."""
    return [
        row
        for path in sorted(OWN.glob(prefix + "*.jsonl"))
        for row in rows(path)
        if part_of(row) == part and not HELD_OUT.search(json.dumps(row, ensure_ascii=False))
    ]


def topic_questions() -> list[Row]:
    """A row for each question and twist of the topics files. They are all for training."""
    return [
        {"lang": topic["lang"], "group": topic["group"] + mark, "text": text}
        for path in sorted(OWN.glob("topics-*.jsonl"))
        for topic in rows(path)
        for mark, texts in (("", topic["questions"]), ("#", topic["twists"]))
        for text in texts
        if not HELD_OUT.search(text)
    ]
