"""PocketSphinx's acoustic model as arrays, narrowed to the telephone band.

Each phone has a codebook of Gaussians for each of three streams. A senone, one state of a phone in some
context, is a mixture over its phone's codebooks. The model was trained on sound up to 6.8 kHz. Cepstra
are linear in the log spectrum, so its Gaussians can be projected on to the part that a telephone carries.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pocketsphinx import get_model_path

from vxml_engine.speech.pcm import Floats

Ints = NDArray[np.intp]

MODEL = Path(get_model_path("en-us/en-us"))
STREAMS, GAUSSIANS, STATES = 3, 128, 3
WIDE_BANDS, WIDE_CEPSTRA = 25, 13
BANDS, CEPSTRA = 19, 10
SILENCE = "SIL"
LEAST_VARIANCE = 10.0
"""A few Gaussians have none, and would claim any perfectly steady sound."""
_INSIDE, _FIRST, _LAST, _ONLY = range(4)
_PHONE = np.dtype([("states", "<i4"), ("transitions", "<i4"), ("context", "u1", 4)])


def to_cepstra(bands: int = BANDS, cepstra: int = CEPSTRA) -> Floats:
    """The matrix from log band powers to liftered cepstra."""
    order = np.arange(cepstra)
    cosines = np.cos(np.pi * np.outer(np.arange(bands) + 0.5, order) / bands) * np.sqrt(
        np.where(order, 2, 1) / bands
    )
    return np.asarray(cosines * (1 + 11 * np.sin(np.pi * order / 22)), np.float32)


def with_deltas(cepstra: Floats) -> Floats:
    """The three streams, as the decoder makes them: indexed by stream, frame and coefficient."""
    c = np.pad(cepstra, ((3, 3), (0, 0)), mode="edge")
    return np.stack([c[3:-3], c[5:-1] - c[1:-5], (c[6:] - c[2:-4]) - (c[4:-2] - c[:-6])])


class AcousticModel:
    def __init__(self) -> None:
        self._read_definition((MODEL / "mdef").read_bytes())
        narrowing = np.linalg.pinv(to_cepstra(WIDE_BANDS, WIDE_CEPSTRA))[:, :BANDS] @ to_cepstra()
        self.means = means = self._read_gaussians("means") @ narrowing
        self.variances = variances = self._read_gaussians("variances").clip(min=LEAST_VARIANCE) @ narrowing**2
        constants = (means**2 / variances + np.log(variances)).sum(-1, keepdims=True)
        self.gaussians = -0.5 * np.concatenate([1 / variances, -2 * means / variances, constants], -1)
        """Log densities, as polynomials in the features: by stream, phone, Gaussian and term."""
        quantized = np.fromfile(MODEL / "sendump", np.uint8)[-STREAMS * GAUSSIANS * len(self.phone_of) :]
        weights = (1.0001 ** (-1024.0 * np.arange(256))).astype(np.float32)
        self.weights: Floats = weights[quantized.reshape(STREAMS, GAUSSIANS, -1)]

    def senones(self, phones: Sequence[str], before: str = SILENCE, after: str = SILENCE) -> Ints:
        """The states of a word, between the given phones."""
        row = [self.phones.index(phone) for phone in (before, *phones, after)]
        places = [_ONLY] if len(phones) == 1 else [_FIRST, *[_INSIDE] * (len(phones) - 2), _LAST]
        states: Ints = self._states[self._triphones[places, row[1:-1], row[:-2], row[2:]]]
        return states.ravel()

    def save(self, folder: Path) -> dict[str, str]:
        """Write the files that differ from the wideband model's, and return options that name them."""
        for name, values in [("mean", self.means), ("var", self.variances)]:
            shape = [0x11223344, len(self.phones), STREAMS, GAUSSIANS, *[CEPSTRA] * STREAMS, values.size]
            header = b"s3\nversion 1.0\nendhdr\n" + np.array(shape, np.int32).tobytes()
            (folder / name).write_bytes(header + values.swapaxes(0, 1).astype(np.float32).tobytes())
        streams = "/".join(f"{at * CEPSTRA}-{(at + 1) * CEPSTRA - 1}" for at in range(STREAMS))
        features = f"-feat 1s_c_d_dd -ncep {CEPSTRA} -ceplen {CEPSTRA} -svspec {streams} -cmn none"
        (folder / "featparams").write_text(features)
        return {"hmm": str(MODEL)} | {name: str(folder / name) for name in ("mean", "var", "featparams")}

    def _read_definition(self, data: bytes) -> None:
        at = 12 + int.from_bytes(data[8:12], "little")
        bases, count, _, _, senones, _, sequences, _, nodes, _ = np.frombuffer(data, "<i4", 10, at).tolist()
        self.phones = [name.decode() for name in data[at + 40 :].split(b"\0", bases)[:bases]]
        at += 40 + -(-sum(len(name) + 1 for name in self.phones) // 4) * 4 + 8 * nodes
        table = np.frombuffer(data, _PHONE, count, at)
        states = np.frombuffer(data, "<u2", sequences * STATES, at + table.nbytes + 4).reshape(-1, STATES)
        self._states = states[table["states"]].astype(np.intp)
        place, base, left, right = table["context"][bases:].T
        # A context that the model lacks falls back on the bare phone.
        self._triphones = np.zeros((4, bases, bases, bases), np.int32) + np.arange(bases)[:, None, None]
        self._triphones[place, base, left, right] = np.arange(bases, count)
        self.phone_of = np.zeros(senones, np.intp)
        self.phone_of[self._states] = np.concatenate([np.arange(bases), base])[:, None]

    def _read_gaussians(self, name: str) -> Floats:
        size = len(self.phones) * STREAMS * GAUSSIANS * WIDE_CEPSTRA
        values = np.frombuffer((MODEL / name).read_bytes()[-4 * size - 4 : -4], "<f4")  # Then a checksum.
        return values.reshape(-1, STREAMS, GAUSSIANS, WIDE_CEPSTRA).swapaxes(0, 1)


@cache
def acoustic_model() -> AcousticModel:
    return AcousticModel()


class Mixtures:
    """Some senones, laid out to be scored together: a row for each of their phones, padded to one width."""

    def __init__(self, senones: Ints) -> None:
        model = acoustic_model()
        phones, rows = np.unique(model.phone_of[senones], return_inverse=True)
        columns = np.empty_like(rows)
        for row in range(len(phones)):
            columns[rows == row] = np.arange((rows == row).sum())
        self.places = rows, columns
        self.gaussians = np.ascontiguousarray(model.gaussians[:, phones])
        self.weights = np.zeros((STREAMS, len(phones), columns.max() + 1, GAUSSIANS), np.float32)
        self.weights[:, rows, columns] = model.weights[:, :, senones].swapaxes(1, 2)

    def densities(self, features: Floats) -> tuple[Floats, Floats]:
        """Of each Gaussian (by stream, phone, Gaussian and frame), and the logarithm of their scale."""
        terms = np.concatenate([features**2, features, np.ones_like(features[..., :1])], -1)
        logs = self.gaussians @ np.ascontiguousarray(terms.swapaxes(1, 2))[:, None]
        scale = logs.max(axis=(1, 2), keepdims=True)
        logs -= scale
        return np.exp(logs.clip(min=-50, out=logs), out=logs), scale.sum(axis=(0, 1, 2))

    def scores(self, features: Floats) -> Floats:
        """Log likelihoods, by senone and frame."""
        densities, scale = self.densities(features)
        scores: Floats = np.log((self.weights @ densities)[:, *self.places]).sum(0) + scale
        return scores
