"""What tests need for grammars learned from examples."""

import os
from importlib.util import find_spec

from tests.support.needs import absent


def need_extra():
    if not all(map(find_spec, ["onnxruntime", "pycrfsuite", "sklearn", "yaml"])):
        absent("the intents extra is not installed")


def need_model():
    """Only CI downloads it. Elsewhere, it is there once any examples file has been trained."""
    need_extra()
    from vxml_engine.grammar.intents import encoder

    if os.environ.get("CI") and not encoder.present():
        encoder.download()
    if not encoder.present():
        absent("the embedding model is not downloaded")
    return encoder.folder()


def use_cache(monkeypatch, folder, embeddings="off"):
    need_extra()
    monkeypatch.setenv("VXML_INTENTS_CACHE", str(folder))
    monkeypatch.setenv("VXML_EMBEDDINGS", str(embeddings))
    monkeypatch.setattr("vxml_engine.grammar.intents._in_calls", False)  # A server in this process sets it.
