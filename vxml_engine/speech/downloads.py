"""Installing and removing models. A model appears in the folder whole and checked, or not at all."""

from __future__ import annotations

import hashlib
import json
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

from vxml_engine.events import Event
from vxml_engine.speech import models
from vxml_engine.speech.settings import normal_tag, primary

VOSK_CATALOGUE = "https://alphacephei.com/vosk/models/model-list.json"
PIPER_REPOSITORY = "rhasspy/piper-voices"
PIPER_VOICE = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")
TIMEOUT = 30
MAX_EXPANSION = 50

Progress = Callable[[int, int], None]
"""Told the bytes so far, and in all."""


@dataclass(frozen=True, slots=True)
class Offer:
    name: str
    language: str
    url: str
    size: int
    md5: str
    small: bool
    obsolete: bool


def catalogue(url: str = VOSK_CATALOGUE) -> list[Offer]:
    """Vosk's recognition models."""
    with _failing(f"cannot read the list of models at {url}"), urlopen(url, timeout=TIMEOUT) as response:
        return [
            Offer(
                e["name"],
                language,
                urljoin(url, e["url"]),
                int(e["size"]),
                e["md5"],
                e["type"] == "small",
                e["obsolete"] == "true",
            )
            for e in json.load(response)
            if e["type"] not in ("spk", "tts")
            and re.fullmatch(r"\w[\w.-]*", e["name"])
            and (language := models.language_of(e["name"]))
        ]


def find_offer(offers: list[Offer], wanted: str) -> Offer:
    """By its name, or the best for a language: small models follow grammars, and start quickly."""
    current = [offer for offer in offers if not offer.obsolete]
    fitting = [o for o in offers if o.name == wanted] or [
        o for o in current if primary(o.language) == primary(wanted)
    ]
    if not fitting:
        languages = ", ".join(sorted({offer.language for offer in current}))
        raise Event("error.badfetch", f"{wanted!r} is neither a model's name nor one of: {languages}")
    tag = "en-us" if normal_tag(wanted) == "en" else normal_tag(wanted)
    return max(fitting, key=lambda offer: (offer.small, normal_tag(offer.language) == tag))


def pull_vosk(offer: Offer, folder: Path, progress: Progress) -> None:
    with _staging(folder) as staging, _failing(f"cannot install {offer.url}"):
        archive = staging / "model.zip"
        with urlopen(offer.url, timeout=TIMEOUT) as response, archive.open("wb") as file:
            while file.tell() <= offer.size and (block := response.read(1 << 18)):
                file.write(block)
                progress(file.tell(), offer.size)
        _verify(archive, "md5", offer.md5)
        with zipfile.ZipFile(archive) as contents:
            if sum(member.file_size for member in contents.infolist()) > MAX_EXPANSION * offer.size:
                raise ValueError(f"it unpacks to over {MAX_EXPANSION} times its size")
            contents.extractall(staging / "unpacked")
        found = [path for path in staging.glob("unpacked/*") if models.engine_of(path) == "vosk"]
        if not found:
            raise ValueError("it holds no Vosk model")
        found[0].rename(folder / offer.name)


def pull_piper(name: str, folder: Path) -> None:
    """The hub's client shows its own progress."""
    if not find_spec("huggingface_hub"):
        raise Event("error.noresource", "Piper is not installed: it comes with the extra `piper`")
    import huggingface_hub as hub

    locale, language, speaker, quality = PIPER_VOICE.findall(name)[0]
    place = f"{language}/{locale}/{speaker}/{quality}"
    with _staging(folder) as staging, _failing(f"cannot install the voice {name}"):
        voice = hub.hf_hub_download(PIPER_REPOSITORY, f"{place}/{name}.onnx", local_dir=staging)
        settings = hub.hf_hub_download(PIPER_REPOSITORY, f"{place}/{name}.onnx.json", local_dir=staging)
        published = hub.get_hf_file_metadata(hub.hf_hub_url(PIPER_REPOSITORY, f"{place}/{name}.onnx"))
        _verify(Path(voice), "sha256", published.etag or "")
        json.loads(Path(settings).read_bytes())
        (staging / place).rename(folder / name)


def remove(model: models.Model) -> None:
    with _staging(model.path.parent) as staging:
        model.path.rename(staging / "removed")  # A link to the user's own folder goes; that folder stays.


def _verify(path: Path, algorithm: str, expected: str) -> None:
    with path.open("rb") as file:
        if (
            hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()
            != expected.lower()
        ):
            raise ValueError(
                f"the download is damaged or cut short: its {algorithm} is not the published one"
            )


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """Inside the folder, as only a rename within one file system is atomic."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as staging:
        yield Path(staging)


@contextmanager
def _failing(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Event("error.badfetch", f"{action}: {error}") from error
