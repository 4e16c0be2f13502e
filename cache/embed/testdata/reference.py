"""Write reference.jsonl: the token ids and vectors that sentence-transformers gives.

pip install sentence-transformers && python reference.py
"""

import base64
import json
import struct
from pathlib import Path

from sentence_transformers import SentenceTransformer

REVISIONS: dict[str, str] = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}

TEXTS: list[str] = [
    "Hi",
    "How do I reset my password?",
    "Why wasn't my $1,299.50 refund (order #A-77) paid by 3/4?",
    "  Is the CAFÉ's naïve “résumé” parser\tbroken…\r\nor not?  ",
    "Thanks 🙏 my parcel 📦 came, and the family 👨‍👩‍👧 is happy ❤️",
    "Is the ２ＧＢ plan still sold for ½ of the price™？",
    "A soft\u00adhyphen, a zero\u200bwidth space, a\u00a0hard one\u2028and a \x07bell",
    "What do [SEP] and </s> mean in `x[i] <= y_2`?",
    "Bagaimana cara mengganti kata sandi akun saya?",
    "Kok paketnya belum sampai juga sih, kak? 😭 Udah 5 hari!",
    "パスワードを忘れました。どうすればいいですか？",
    "２ＧＢ？　ﾃﾞｰﾀ通信量は１～３月で何円ですか😊",
    "㈱山田の①番窓口は、東京駅から徒歩で行けますか",
    "The courier left the box in the rain, and now nothing inside it works. " * 6,
]


def main() -> None:
    lines: list[str] = []
    for name, revision in REVISIONS.items():
        model = SentenceTransformer(name, revision=revision, device="cpu")
        for text in TEXTS:
            vector: list[float] = model.encode(text, normalize_embeddings=True).tolist()
            row = {
                "model": name,
                "text": text,
                "ids": model.tokenizer(text)["input_ids"],
                "vector": base64.b64encode(
                    struct.pack(f"<{len(vector)}f", *vector)
                ).decode(),
            }
            lines.append(
                json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n"
            )
    Path(__file__).with_suffix(".jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
