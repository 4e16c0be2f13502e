"""Runs GPTCache's own server on loopback, with the English model that Reprise uses.

usage: serve_gptcache.py UPSTREAM_URL DATA_FOLDER

Prints its URL. The settings are GPTCache's defaults (ONNX Runtime, SQLite, FAISS) with the
model in int8, less work that would count against it: padding, token counting, printing
prompts, and further threads, which double the processor time of a short question.
"""

import os
import socket
import sys

import gptcache.utils
import numpy as np
import onnxruntime
import openai
import uvicorn
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"


class MiniLM:
    dimension = 384

    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokenizer.padding = None
        self.tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = hf_hub_download(MODEL, "onnx/model_quantized.onnx")
        self.session = onnxruntime.InferenceSession(model, options)

    def to_embeddings(self, text: str, **_: object) -> NDArray[np.float32]:
        ids = np.array([self.tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return np.asarray(self.session.run(None, inputs)[0][0].mean(axis=0), dtype=np.float32)


def refuse_install(package: str) -> None:
    raise ModuleNotFoundError(f"{package} is missing; install bench/speed/requirements.txt")


def main(upstream: str, folder: str) -> None:
    # These modules would run pip for whatever they lack, as they are imported.
    gptcache.utils.prompt_install = refuse_install
    os.environ["OMP_NUM_THREADS"] = "1"  # for FAISS, which searches for one vector at a time
    from gptcache.adapter.api import init_similar_cache
    from gptcache.processor.pre import last_content
    from gptcache_server import server

    openai.api_base = upstream  # type: ignore[attr-defined, unused-ignore]
    server.openai_cache = gptcache.Cache()
    init_similar_cache(
        data_dir=folder,
        cache_obj=server.openai_cache,
        pre_func=last_content,
        embedding=MiniLM(),
        config=gptcache.Config(enable_token_counter=False),
    )
    listener = socket.create_server(("127.0.0.1", 0))
    # asyncio leaves Nagle's algorithm on for a socket that it did not open.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    with open(os.devnull, "w") as sys.stdout:
        uvicorn.Server(uvicorn.Config(server.app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
