"""Training, which always runs in a process of its own: `jobs.py` starts it.

Standard input has the job as JSON. Standard output has the event that stopped it, if any.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from vxml_engine.events import Event
from vxml_engine.grammar.intents import classifier, encoder, store
from vxml_engine.grammar.intents.encoder import Encode
from vxml_engine.grammar.intents.examples import Examples, read, sentence
from vxml_engine.grammar.intents.model import Model
from vxml_engine.grammar.intents.slot_training import SlotTrainer


def train(examples: Examples, encode: Encode | None, provisional: bool = False) -> dict[str, Any]:
    """The arrays of a model's file."""
    intents = [list(map(sentence, some)) for some in examples.intents.values()]
    out_of_scope = list(map(sentence, examples.out_of_scope))
    named = [[*some, *_as_example(name)] for name, some in zip(examples.intents, intents, strict=True)]
    arrays = dict(classifier.train(named, out_of_scope, encode))

    slots = SlotTrainer(examples, encode)
    speech = [text for some in [*intents, out_of_scope] for text in some]
    for label, some in enumerate(examples.intents.values()):
        if field := slots.train(some):
            arrays[f"slots{label}"] = np.frombuffer(field, np.uint8)
    speech += slots.sentences_for_unused_values()

    pairs = {(text, label) for label, some in enumerate([*intents, out_of_scope]) for text in some}
    labels_of = Counter(text for text, _ in pairs)
    about = {
        "embedded": bool(encode),
        "provisional": provisional,
        "intents": list(examples.intents),
        "answers": examples.answers,
        "synonyms": examples.synonyms,
        "taught": {text: label for text, label in pairs if labels_of[text] == 1},
        "values": slots.values,
    }
    return arrays | {"sums": slots.sums, "about": _json(about), "speech": _json(speech)}


def _as_example(name: str) -> list[str]:
    """`pay_bill` and `PayBill` are what a terse caller says; `faq_17` is not."""
    parts = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)
    return [" ".join(parts).lower()] if all(part.isalpha() for part in parts) else []


def _json(value: object) -> Any:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _embeddings_at_hand(may_download: bool) -> bool:
    if store.embeddings() == store.OFF:
        return False
    if store.embeddings() and not encoder.present():
        files = " and ".join(encoder.FILES)
        raise Event("error.noresource", f"VXML_EMBEDDINGS is {store.embeddings()}, which lacks {files}")
    if may_download and not encoder.present():
        try:
            encoder.download()
        except Exception as error:  # The hub, HTTP and the disk each have their own kinds.
            print(f"could not download {encoder.REPOSITORY}: {error}", file=sys.stderr)
    return encoder.present()


def run(text: str, url: str, path: Path, may_download: bool) -> None:
    examples = read(text, url)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name[:2]}.lock")):  # Several workers may meet one file at once.
        at_hand = _embeddings_at_hand(may_download)
        if (model := Model.open(path)) and not (model.provisional and at_hand):
            return
        said = [
            w for some in examples.intents.values() for e in some for p in e if not p.slot for w in p.words
        ]
        embedded = at_hand and encoder.installed().understands(said)
        encode = lru_cache(None)(encoder.installed()) if embedded else None
        arrays = train(examples, encode, provisional=not at_hand and store.embeddings() != store.OFF)
        with (part := path.with_suffix(".part")).open("wb") as file:
            np.savez(file, **arrays)
        part.replace(path)
    store.prune()


def main() -> None:
    text, url, path, may_download = json.load(sys.stdin)
    if hasattr(os, "nice"):
        os.nice(10)  # Calls come first.
    try:
        run(text, url, Path(path), may_download)
    except Event as event:
        print(json.dumps([event.name, event.cause, event.where and event.where.line]))
    except OSError as error:
        cause = f"cannot keep its model: {error}; set VXML_INTENTS_CACHE to a folder that can be written"
        print(json.dumps(["error.noresource", cause, None]))


if __name__ == "__main__":
    main()
