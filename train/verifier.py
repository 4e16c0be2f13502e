"""Trains the verifier of one built-in embedder, and writes its weights and reference pairs."""

import argparse
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

import edits
import sets
from edits import Family
from model import Question, Scores, Verifier, Word, word_marks, words_of
from states import LAYERS, MODELS, WIDTH, Embedder

# The multilingual verifier learns from English too, and so has more in each epoch.
EPOCHS = {"english": 12, "multilingual": 10}
RATE, DECAY = 3e-3, 0.05
FAMILIES_IN_BATCH, PAIRS_OF_FAMILY = 12, 9
MOST_TOKENS = 40
# How many questions a question is paired with: of its own topic, of others, and if it is a twist.
ALLIES, RIVALS, RIVALS_OF_TWIST = 6, 8, 4
# The weight of loose pairs in the loss of Scores.same, and of the other pairs in that of Scores.topic.
LOOSE_IN_SAME, STRICT_IN_TOPIC = 0.1, 0.3
# The log-odds of two questions without any gap.
NO_GAP = 5.0

REFERENCE = {
    "english": [
        ("How do I renew my pasport?", "Hi, how can I renew a passport"),
        ("Is silicone toxic?", "Is silicon toxic?"),
        ("trains from Leeds to York", "When's the 9.15 from York to Leeds, and is there a café on it?"),
    ],
    "multilingual": [
        ("Bagaimana cara mengganti oli motor?", "gmn cara ganti oli motor ya"),
        ("音量を上げる方法", "iPhoneの音量を下げるには？"),
        ("Wie kündige ich meinen Handyvertrag?", "Как продлить договор?"),
    ],
}


@dataclass
class Pair:
    a: str
    b: str
    same: bool
    # It is labelled by its questions' topics, not by what each asks.
    loose: bool = False
    # How badly it was judged when it was last drawn. Mistakes are drawn more often.
    error: float = 0.5
    words: tuple[Tensor, Tensor] | None = None


def pairs_of(family: Family) -> list[Pair]:
    rewordings = [Pair(a, b, True) for a, b in combinations(family.same, 2)]
    return rewordings + [Pair(a, b, False) for a, b in product(family.same, family.different)]


def learns_from(name: str, row: sets.Row) -> bool:
    """The multilingual verifier never judges English, so it takes a third of those families and businesses."""
    if name == "english":
        return bool(row["lang"] == "en")
    return row["lang"] != "en" or sets.first_byte(sets.business_of(row) if "group" in row else row["text"]) % 3 == 0


def written_families(name: str, part: sets.Part) -> list[Family]:
    rows = [row for row in sets.own("families", part) if learns_from(name, row)]
    return [Family(row["lang"], [row["text"], *row["same"]], row["different"]) for row in rows]


def topic_families(name: str, embedder: Embedder) -> Iterator[list[Pair]]:
    """Pairs each question and twist with its business's nearest questions on the same topic, and on others."""
    businesses: dict[str, list[sets.Row]] = {}
    for row in sets.own("scenarios", "training") + sets.topic_questions():
        if learns_from(name, row):
            businesses.setdefault(sets.business_of(row), []).append(row)
    for rows in businesses.values():
        embedder.prepare(row["text"] for row in rows)
        vectors = F.normalize(torch.stack([embedder.states(row["text"])[:, 2].sum(0) for row in rows]))
        for row, order in zip(rows, (vectors @ vectors.T).argsort(descending=True).tolist(), strict=True):
            near = [rows[i] for i in order if rows[i] is not row and not sets.is_twist(rows[i])]
            allies, rivals = ([o for o in near if (o["group"] == row["group"]) == side] for side in (True, False))
            chosen = allies[:ALLIES] + rivals[: RIVALS_OF_TWIST if sets.is_twist(row) else RIVALS]
            yield [Pair(row["text"], o["text"], o["group"] == row["group"], loose=True) for o in chosen]


class Trainer:
    def __init__(self, embedder: Embedder, families: list[list[Pair]]) -> None:
        self.embedder, self.model = embedder, Verifier()
        self.questions: dict[str, tuple[Question, list[Word]]] = {}
        texts = sorted({text for pairs in families for pair in pairs for text in (pair.a, pair.b)})
        embedder.prepare(texts)
        self.model.fit_axes(torch.cat([embedder.states(text)[1:-1] for text in random.sample(texts, 4000)]))

    def read(self, text: str) -> tuple[Question, list[Word]]:
        if text not in self.questions:
            tokens = self.embedder.tokenizer.encode(text)
            words = words_of(text, [text[start:end] for start, end in tokens.offsets])
            self.questions[text] = self.model.read(self.embedder.states(text), tokens.ids, words), words
        return self.questions[text]

    def length(self, pairs: list[Pair]) -> int:
        return max(len(self.read(text)[1]) for pair in pairs for text in (pair.a, pair.b))

    def score(self, pairs: list[Pair]) -> Scores:
        number = {text: i for i, text in enumerate(dict.fromkeys(text for pair in pairs for text in (pair.a, pair.b)))}
        axes, marks, ids, vectors = (list(part) for part in zip(*(self.read(text)[0] for text in number), strict=True))
        batch = Question(
            pad_sequence(axes, True), pad_sequence(marks, True), pad_sequence(ids, True, -1), torch.stack(vectors)
        )
        sides: list[Tensor] = []
        for pair in pairs:
            if pair.words is None:
                a, b = self.read(pair.a)[1], self.read(pair.b)[1]
                pair.words = torch.tensor(word_marks(a, b)), torch.tensor(word_marks(b, a))
            sides += pair.words
        words = pad_sequence(sides, True)
        first, second = torch.tensor([(number[pair.a], number[pair.b]) for pair in pairs]).T
        scores: Scores = self.model(batch, first, second, (words[::2], words[1::2]))
        return scores

    def loss(self, pairs: list[Pair]) -> Tensor:
        scores = self.score(pairs)
        same, loose = torch.tensor([(pair.same, pair.loose) for pair in pairs]).float().T
        by_gaps = NO_GAP - scores.gaps[0].sum(1) - scores.gaps[1].sum(1)
        judged = torch.where(loose > 0, scores.topic, scores.same).sigmoid()
        for pair, error in zip(pairs, (judged - same).abs().tolist(), strict=True):
            pair.error = error
        entropy = F.binary_cross_entropy_with_logits
        return (
            entropy(scores.same, same, torch.where(loose > 0, LOOSE_IN_SAME, 1))
            + entropy(scores.topic, same, torch.where(loose > 0, 1, STRICT_IN_TOPIC))
            + entropy(by_gaps, same) / 2
        )

    def train(self, families: list[list[Pair]], epochs: int) -> None:
        sized = [(length, pairs) for pairs in families if pairs and (length := self.length(pairs)) <= MOST_TOKENS]
        strict, loose = ([family for family in sized if family[1][0].loose == kind] for kind in (False, True))
        # Topics are learned sooner, so each epoch takes half of them.
        starts = range(0, len(strict) + len(loose) // 2, FAMILIES_IN_BATCH)
        optimiser = torch.optim.AdamW(self.model.parameters(), RATE, weight_decay=DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, RATE, total_steps=epochs * len(starts), pct_start=0.1, final_div_factor=0.3
        )
        average = AveragedModel(self.model, multi_avg_fn=get_ema_multi_avg_fn(1 - 1 / len(starts)))
        torch.set_float32_matmul_precision("medium")  # faster, and fine enough for gradients
        for _ in range(epochs):
            epoch = strict + random.sample(loose, len(loose) // 2)
            epoch.sort(key=lambda family: family[0] + 4 * random.random())
            for start in random.sample(starts, len(starts)):
                batch = [pair for _, pairs in epoch[start : start + FAMILIES_IN_BATCH] for pair in draw(pairs)]
                optimiser.zero_grad()
                torch.autograd.backward(self.loss(batch))
                optimiser.step()
                schedule.step()
                average.update_parameters(self.model)
        torch.set_float32_matmul_precision("highest")
        # The file holds half precision, so the report and the reference pairs do too.
        self.model.load_state_dict({name: weights.half() for name, weights in average.module.state_dict().items()})
        self.model.eval()

    def report(self, title: str, pairs: list[Pair]) -> None:
        self.embedder.prepare(text for pair in pairs for text in (pair.a, pair.b))
        with torch.no_grad():
            scores = torch.cat([self.score(pairs[i : i + 128]).same for i in range(0, len(pairs), 128)])
        same = torch.tensor([pair.same for pair in pairs])
        cuts = {risk: scores[~same].quantile(1 - risk) for risk in (0.005, 0.015, 0.05)}
        print(
            f"{title}, {len(pairs)} pairs:",
            ", ".join(
                f"{(scores[same] > cut).float().mean():.1%} of rewordings at {risk:.1%} of near misses (above {cut:.1f})"
                for risk, cut in cuts.items()
            ),
        )

    def reference(self, texts: tuple[str, str]) -> str:
        """A pair's scores with the embedder's states, and with invented ones, for the tests in Go."""
        self.embedder.prepare(texts)
        embedded = self.score([Pair(*texts, True)])
        tokens = [self.embedder.tokenizer.encode(text) for text in texts]
        for text, encoded in zip(texts, tokens, strict=True):
            words = self.read(text)[1]
            self.questions[text] = self.model.read(invented_states(encoded.ids), encoded.ids, words), words
        invented = self.score([Pair(*texts, True)])
        for text in texts:
            del self.questions[text]
        return json.dumps(
            {
                "texts": texts,
                "ids": [encoded.ids for encoded in tokens],
                "pieces": [
                    [text[start:end] for start, end in encoded.offsets]
                    for text, encoded in zip(texts, tokens, strict=True)
                ],
                "embedded": rounded(torch.cat(embedded[:2])),
                "invented": rounded(torch.cat(invented[:2])),
                "gaps": rounded(invented.gaps[0][0, : len(tokens[0].ids)]),
            },
            ensure_ascii=False,
        )


def invented_states(ids: list[int]) -> Tensor:
    return torch.tensor(
        [
            [
                [((token + layer) * (k * k + 1) % 199 + layer * i * k % 7 - 102) / 2000 for k in range(WIDTH)]
                for layer in range(LAYERS)
            ]
            for i, token in enumerate(ids)
        ]
    )


def rounded(values: Tensor) -> list[float]:
    return [round(value, 3) for value in values.tolist()]


def draw(pairs: list[Pair]) -> list[Pair]:
    """Samples without replacement. A family has fewer rewordings than near misses, so those weigh more."""
    return sorted(pairs, key=lambda pair: random.expovariate((0.3 + pair.error) * (1 + pair.same)))[:PAIRS_OF_FAMILY]


def training_families(name: str, embedder: Embedder) -> list[list[Pair]]:
    written = written_families(name, "training")
    edits.extend(
        written,
        [
            Family(row["lang"], [row["text"], *row["same"]], row["different"])
            for row in sets.own("families-000", "training")
        ],
    )
    filled = [family for family in edits.from_templates() if name != "english" or family.lang == "en"]
    return [pairs_of(family) for family in written + filled] + list(topic_families(name, embedder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=MODELS)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the embedder's token states")
    parser.add_argument("--package", type=Path, default=Path(__file__).parent.parent / "cache/match/verifier")
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)

    embedder = Embedder(args.name, args.cache)
    families = training_families(args.name, embedder)
    trainer = Trainer(embedder, families)
    trainer.train(families, EPOCHS[args.name])
    tuning = [f for f in written_families(args.name, "tuning") if (f.lang == "en") == (args.name == "english")]
    trainer.report("tuning part", [pair for family in tuning for pair in pairs_of(family) if pair.a == family.same[0]])
    save_file(
        {name: weights.half().contiguous() for name, weights in trainer.model.state_dict().items()},
        args.package / f"{args.name}.safetensors",
    )
    (args.package / f"testdata/{args.name}.jsonl").write_text(
        "".join(trainer.reference(texts) + "\n" for texts in REFERENCE[args.name])
    )


if __name__ == "__main__":
    main()
