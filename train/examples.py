"""Writes the edited questions that train/fit needs, as JSON Lines."""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path

import edits
import sets

LONGEST_BYTES = 70
SHARE = 0.4
DRAWS = 4


def twists(data: Path) -> Iterator[sets.Row]:
    """Yields a near miss for some of the questions that the vote is fitted on."""
    sources = [
        ("en", data / "support-en.jsonl.gz"),
        ("id", data / "support-id.jsonl.gz"),
        ("ja", sets.OWN.parent.parent / "bench/quality/data/support-ja.jsonl"),
    ]
    rows = [{"lang": lang, **row} for lang, path in sources for row in sets.rows(path)]
    rows = [row for row in rows if not sets.is_sealed_topic(row["group"])] + sets.own("scenarios", "tuning")
    for row in rows + [row for path in sorted(sets.OWN.glob("traffic-*.jsonl")) for row in sets.rows(path)]:
        text, rng = row["text"], random.Random(row["text"])
        if len(text.encode()) <= LONGEST_BYTES and not sets.is_twist(row) and rng.random() < SHARE:
            yield {"text": text, "edited": edits.twist(text, row["lang"], rng), "same": False}


def single_edits() -> Iterator[sets.Row]:
    """Yields the training questions, each with one harmless or harmful edit."""
    for row in sets.own("families", "training"):
        text, lang, rng = row["text"], row["lang"], random.Random(row["text"])
        harmless = [edits.substitute("same", text, lang, rng) for _ in range(DRAWS)]
        harmless += [edits.attach(kind, text, lang, rng) for kind in ("before", "after")]
        harmful = [edits.substitute("different", text, lang, rng) for _ in range(DRAWS)]
        for same, texts in ((True, [row["same"][0], *harmless]), (False, row["different"] + harmful)):
            yield from ({"text": text, "edited": edited, "same": same} for edited in dict.fromkeys(texts))
    for family in edits.from_templates():
        yield from ({"text": family.same[0], "edited": edited, "same": False} for edited in family.different)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--cache", type=Path, required=True, help="the folder to write to")
    args = parser.parse_args()
    for name, rows in (("twists", twists(args.data)), ("edits", single_edits())):
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows if row["edited"] != row["text"])
        (args.cache / f"{name}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
