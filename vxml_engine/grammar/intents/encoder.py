"""The embedding model, which tells that "my card was stolen" is near "someone took my wallet"."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vxml_engine.grammar.intents import store

Floats = NDArray[np.float32]
Encode = Callable[[str], Floats]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = ("tokenizer.json", "onnx/model_quantized.onnx")


class Encoder:
    def __init__(self, home: Path) -> None:
        import onnxruntime
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(str(home / FILES[0]))
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(home / FILES[1], options, ["CPUExecutionProvider"])

    def __call__(self, text: str) -> Floats:
        # One sentence a run: quantisation scales by the batch, so a batch would train on other vectors.
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector: Floats = self._session.run(None, inputs)[0][0].sum(axis=0)
        return vector / np.linalg.norm(vector)

    def understands(self, words: Sequence[str]) -> bool:
        """To an English model, all Spanish sentences are much alike, and nothing would be out of scope."""
        words = [word for word in words if word.isalpha()]
        known = sum(word.isascii() and self._tokenizer.token_to_id(word) is not None for word in words)
        return known >= 0.75 * len(words)


def download() -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    # Where the hub is out of reach this fails at once, but a download would retry for half a minute.
    get_hf_file_metadata(hf_hub_url(REPOSITORY, FILES[0], revision=REVISION), timeout=5)
    for name in FILES:
        hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder())


def present() -> bool:
    return all((folder() / name).is_file() for name in FILES)


def installed() -> Encoder:
    return _open(folder())


def folder() -> Path:
    return Path(store.embeddings() or store.folder() / REVISION)


_open = cache(Encoder)
