"""Fitting the front end so that the acoustic model gives each frame to its right senone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vxml_engine.speech.pcm import Floats
from vxml_engine.speech.sphinx import frontend
from vxml_engine.speech.sphinx.acoustics import (
    BANDS,
    CEPSTRA,
    STATES,
    Ints,
    Mixtures,
    acoustic_model,
    to_cepstra,
    with_deltas,
)
from vxml_engine.speech.sphinx.frontend import CONTEXT, Weights
from vxml_engine.speech.sphinx.training.corpus import Clip, Random, excerpt, pick
from vxml_engine.speech.sphinx.training.lines import over_a_line

HIDDEN = 192
SHARPNESS = 0.5
"""Neighbouring frames and streams say the same thing over again, so likelihoods are tempered."""
ANCHOR = 0.15
"""A pull towards the clean clip's plain cepstra. Without it, words that the clips lack are heard worse."""
DECAY = 0.05
BATCH_CLIPS, SCORED_FRAMES, CHUNK = 6, 256, 64


def initial(clips: Sequence[Clip], random: Random) -> dict[str, Floats]:
    """A network that gives plain cepstra."""
    powers = [frontend.band_powers(clip.samples) for clip in clips]
    colour = np.mean([np.average(np.log(p), 0, np.sqrt(p.sum(1))) for p in powers], 0)
    colour = (colour - colour.mean()).astype(np.float32)
    inputs = np.concatenate([frontend.network_inputs(p, colour) for p in powers])
    direct = np.zeros((inputs.shape[1], CEPSTRA))
    direct.reshape(-1, BANDS, CEPSTRA)[list(CONTEXT).index(0)] = frontend.INPUT_SCALE * to_cepstra()
    weights = {
        "usual_colour": colour,
        "direct": direct,
        "first": random.normal(0, len(direct) ** -0.5, (len(direct), HIDDEN)),
        "first_bias": np.zeros(HIDDEN),
        "second": random.normal(0, (2 / HIDDEN) ** 0.5, (HIDDEN, HIDDEN)),
        "second_bias": np.zeros(HIDDEN),
        "last": np.zeros((HIDDEN, CEPSTRA)),
        "last_bias": -(inputs @ direct).mean(0),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


class Objective:
    def __init__(self, clips: Sequence[Clip]) -> None:
        model = acoustic_model()
        counts = np.bincount(np.concatenate([clip.senones for clip in clips]), minlength=len(model.phone_of))
        counts[: STATES * len(model.phones)] += 5  # Every phone competes, heard or not.
        self._senones = np.flatnonzero(counts)
        self._priors = np.log(counts[self._senones], dtype=np.float32)[:, None]
        self._mixtures = Mixtures(self._senones)
        self._precisions = (1 / model.variances).mean((1, 2))[:, None]

    def gradient(self, cepstra: Floats, clean: Floats, senones: Ints, random: Random) -> Floats:
        """Which way each cepstrum should move. Senones are costly, so only some frames are scored."""
        features = with_deltas(cepstra)
        scored = random.permutation(np.arange(3, len(senones) - 3))[:SCORED_FRAMES]
        moves = ANCHOR * len(scored) / len(senones) * self._precisions * (with_deltas(clean) - features)
        for frames in np.split(scored, range(CHUNK, len(scored), CHUNK)):
            moves[:, frames] += self._towards(features[:, frames], senones[frames])
        # Back through the deltas, whose filters are odd (the first) and even (the second).
        return np.asarray(moves[0] - with_deltas(moves[1])[1] + with_deltas(moves[2])[2], np.float32)

    def _towards(self, features: Floats, senones: Ints) -> Floats:
        """The gradient of the right senones' log posteriors."""
        mixtures = self._mixtures
        densities, _ = mixtures.densities(features)
        mixed = mixtures.weights @ densities
        likelihoods = mixed[:, *mixtures.places]
        scores = SHARPNESS * np.log(likelihoods).sum(0) + self._priors
        pull = np.exp((scores - scores.max(0)).clip(min=-30))
        pull /= -pull.sum(0)
        pull[self._senones.searchsorted(senones), np.arange(len(senones))] += 1
        mixed[:, *mixtures.places] = pull / likelihoods
        shares = (mixtures.weights.swapaxes(2, 3) @ mixed) * densities
        terms = (shares.swapaxes(2, 3) @ mixtures.gaussians).sum(1)
        return np.asarray(2 * features * terms[..., :CEPSTRA] + terms[..., CEPSTRA:-1])


def _example(plain: Weights, clips: Sequence[Clip], random: Random) -> tuple[Floats, Floats, Ints]:
    """Inputs from a bad line and a voice of another size, a clean line's cepstra, and the senones."""
    clip = excerpt(pick(clips, random), pick([1, 2, 4, 10], random), random)
    filters = frontend.mel_filters(random.uniform(0.92, 1.08))
    clean, inputs = (
        frontend.network_inputs(frontend.band_powers(sound, filters), plain["usual_colour"])[
            : len(clip.senones)
        ]
        for sound in (clip.samples, over_a_line(clip.samples, pick(clips, random).samples, random))
    )
    return inputs, clean @ plain["direct"] + plain["last_bias"], clip.senones


def fit(plain: Weights, clips: Sequence[Clip], steps: int, random: Random) -> dict[str, Floats]:
    """Adam, with a rate that falls to nothing."""
    objective = Objective(clips)
    weights = {name: array.copy() for name, array in plain.items()}
    speeds, spreads = ({name: np.zeros_like(array) for name, array in plain.items()} for _ in range(2))
    for step in range(1, steps + 1):
        batch = [_example(plain, clips, random) for _ in range(BATCH_CLIPS)]
        inputs, clean, senones = map(np.concatenate, zip(*batch, strict=True))
        first, second, cepstra = frontend.layers(weights, inputs)
        out = objective.gradient(cepstra, clean, senones, random)
        into_second = (out @ weights["last"].T) * (second > 0)
        into_first = (into_second @ weights["second"].T) * (first > 0)
        gradients = {"direct": inputs.T @ out}
        rate = 0.003 * min(step / 30, 1 - step / steps)
        for name, below, above in [
            ("last", second, out),
            ("second", first, into_second),
            ("first", inputs, into_first),
        ]:
            gradients |= {name: below.T @ above, f"{name}_bias": above.sum(0)}
            weights[name] *= 1 - rate * DECAY
        for name, gradient in gradients.items():
            speeds[name] += 0.1 * (gradient - speeds[name])
            spreads[name] += 0.01 * (gradient**2 - spreads[name])
            size = 5 if name.startswith(("last", "direct")) else 1  # Cepstra are large numbers.
            weights[name] += size * rate * speeds[name] / (np.sqrt(spreads[name] / (1 - 0.99**step)) + 1e-6)
    return weights
