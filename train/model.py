"""The verifier. cache/match/verifier runs the same sums in Go."""

import unicodedata
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from states import WIDTH as EMBEDDER_WIDTH

AXES = 128  # principal axes kept of each of the embedder's layers
WIDTH = 64
TOKEN_MARKS, PAIR_MARKS, WHOLE_MARKS = 3, 12, 3
DROPOUT = 0.1


class Question(NamedTuple):
    """A question's tokens, or a padded batch of questions."""

    axes: Tensor  # tokens × layers × AXES, each of length 1
    marks: Tensor  # tokens × TOKEN_MARKS
    ids: Tensor  # -1 for padding
    vector: Tensor


class Word(NamedTuple):
    """The word that a token is part of."""

    text: str
    starts: bool


def is_spaced(character: str) -> bool:
    """Whether it is a letter, digit or mark of a script that puts spaces between words."""
    return unicodedata.category(character)[0] in "LNM" and not (
        "\u0e00" <= character <= "\u0eff" or "\u2e80" <= character <= "\u9fff"
    )


def words_of(text: str, pieces: list[str]) -> list[Word]:
    """Finds each token in the text, and joins those that touch into words."""
    rest, groups = unicodedata.normalize("NFKC", text), list[list[str]]()
    for piece in (unicodedata.normalize("NFKC", piece).strip() for piece in pieces):
        at = rest.find(piece)
        if at == 0 and piece and groups and groups[-1][-1] and is_spaced(groups[-1][-1][-1]) and is_spaced(piece[0]):
            groups[-1].append(piece)
        else:
            groups.append([piece])
        rest = rest[at + len(piece) :] if at >= 0 else rest
    return [Word("".join(group), i == 0) for group in groups for i in range(len(group))]


def is_slip(a: str, b: str) -> bool:
    """Whether two long words differ by one inner letter that is dropped, or by two that are transposed."""
    a, b = sorted((a, b), key=len)
    if len(b) < 5 or len(b) - len(a) > 1 or a == b or a[0] != b[0] or a[-1] != b[-1]:
        return False
    i = next((i for i in range(len(a)) if a[i] != b[i]), len(a))
    return a[i:] == b[i + 1 :] if len(a) < len(b) else a[i:] == b[i + 1] + b[i] + b[i + 2 :]


def word_marks(ours: list[Word], theirs: list[Word]) -> list[tuple[bool, bool]]:
    """For each token: whether the other question has its word, and whether it has a slip of it."""
    own, other = ({word.text.lower() for word in side} for side in (ours, theirs))
    slips = {word for word in own - other if any(is_slip(word, candidate) for candidate in other - own)}
    return [(word.text.lower() in other, word.text.lower() in slips) for word in ours]


class Scores(NamedTuple):
    same: Tensor  # the log-odds that the two ask the same
    topic: Tensor  # the log-odds that they get one answer, however loosely they are put
    gaps: tuple[Tensor, Tensor]  # for each token of each question, how much it matters that the other lacks it


class Verifier(nn.Module):
    """Aligns each token with the other question's, and judges what is left over."""

    centre: Tensor
    basis: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(3, EMBEDDER_WIDTH))
        self.register_buffer("basis", torch.zeros(3, AXES, EMBEDDER_WIDTH))
        self.project = nn.Linear(3 * AXES + TOKEN_MARKS, WIDTH)
        self.sharpness = nn.Parameter(torch.tensor([0.8, 1.0]))
        self.compare = nn.Linear(3 * WIDTH + PAIR_MARKS, WIDTH)
        self.context = nn.Linear(3 * WIDTH, WIDTH)
        self.gap = nn.Linear(WIDTH, 1)
        self.combine = nn.Linear(4 * WIDTH + WHOLE_MARKS, WIDTH)
        self.decide = nn.Linear(WIDTH, 2)
        nn.init.constant_(self.gap.bias, -2)

    def fit_axes(self, states: Tensor) -> None:
        """Takes the principal axes of a sample of tokens × layers × EMBEDDER_WIDTH."""
        for layer, unit in enumerate(F.normalize(states, dim=-1).unbind(1)):
            self.centre[layer] = unit.mean(0)
            self.basis[layer] = torch.linalg.eigh(unit.T.cov())[1][:, -AXES:].T

    def read(self, states: Tensor, ids: list[int], words: list[Word]) -> Question:
        axes = F.normalize(torch.einsum("tld,lad->tla", F.normalize(states, dim=-1) - self.centre, self.basis), dim=-1)
        flags = torch.tensor([(word.starts, i > 1 and word.text[:1].isupper()) for i, word in enumerate(words)])
        marks = torch.cat([states[:, 0].norm(dim=-1, keepdim=True).log(), flags], -1)
        return Question(axes, marks, torch.tensor(ids), F.normalize(states[:, 2].sum(0), dim=0))

    def summarise(self, q: Question) -> Tensor:
        """What is kept of each token for its comparison."""
        return self.project(torch.cat([q.axes.flatten(-2) * 6, q.marks], -1)).tanh()

    def leftovers(
        self, ours: Tensor, theirs: Tensor, ids: tuple[Tensor, Tensor], cosines: Tensor, words: Tensor
    ) -> tuple[Tensor, Tensor]:
        present, absent = ids[0][..., None] >= 0, ids[1][:, None] < 0
        weights = (cosines * self.sharpness[:, None, None] * 8).sum(1).masked_fill(absent, -99).softmax(-1)
        best, mean = cosines.masked_fill(absent[:, None], -1).amax(3).mT, (weights[:, None] * cosines).sum(3).mT
        same_token = (ids[0][..., None] == ids[1][:, None]).any(-1, keepdim=True)
        place = weights @ torch.arange(theirs.shape[1]).float()[:, None]
        jump = place - F.pad(place, (0, 0, 1, 0), value=-1)[:, :-1] - 1  # shows words that changed places
        gap = ours - weights @ theirs
        marks = [
            best * 4 - 3,
            mean * 4 - 3,
            (best - mean) * 4,
            same_token,
            words,
            jump.clamp(-4, 4) / 2,
            jump.abs().clamp(max=2),
            (-1 - jump).clamp(0, 1),
        ]
        h = self.compare(torch.cat([ours, gap, gap.abs(), *marks], -1)).relu() * present
        padded = F.pad(h, (0, 0, 1, 1))
        h = (h + self.context(torch.cat([padded[:, :-2], h, padded[:, 2:]], -1)).relu()) * present
        return torch.cat([h.max(1).values, h.sum(1) / present.sum(1)], -1), (F.softplus(self.gap(h)) * present)[..., 0]

    def forward(self, q: Question, a: Tensor, b: Tensor, words: tuple[Tensor, Tensor]) -> Scores:
        """Judges the pairs of the batch's questions that a and b number."""
        summary = self.summarise(q)
        if self.training:
            summary = F.dropout(summary, DROPOUT)
        aligned = q.axes[:, :, :2].transpose(1, 2)
        cosines, ours, theirs = aligned[a] @ aligned[b].mT, summary.index_select(0, a), summary.index_select(0, b)
        x, x_gaps = self.leftovers(ours, theirs, (q.ids[a], q.ids[b]), cosines, words[0])
        y, y_gaps = self.leftovers(theirs, ours, (q.ids[b], q.ids[a]), cosines.mT, words[1])
        cosine, length = (q.vector[a] * q.vector[b]).sum(-1), (q.ids >= 0).sum(1)
        whole = torch.stack([cosine * 5 - 4, -(1.02 - cosine).log() - 2, (length[a] / length[b]).log().abs()], -1)
        pooled = torch.cat([F.dropout(torch.cat([x + y, torch.maximum(x, y)], -1), DROPOUT, self.training), whole], -1)
        same, topic = self.decide(self.combine(pooled).relu()).unbind(-1)
        return Scores(same, topic, (x_gaps, y_gaps))
