"""Fitting the front end so that the unchanged acoustic model gives each frame to its right senone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vxml_engine.speech.pcm import Floats
from vxml_engine.speech.sphinx import frontend
from vxml_engine.speech.sphinx.acoustics import CEPSTRA, STATES, Ints, Mixtures, acoustic_model, with_deltas
from vxml_engine.speech.sphinx.frontend import BANDS, CONTEXT, WIDEBAND_BANDS, Weights
from vxml_engine.speech.sphinx.training.corpus import Clip, Random, excerpt
from vxml_engine.speech.sphinx.training.lines import over_a_line

G = {}
HIDDEN = 160
SHARPNESS = 0.5
"""Neighbouring frames and streams say the same thing over again, so likelihoods are tempered."""
LIKELIHOOD = 0.03
"""A pull towards features that the model finds likely, which serves the phones that the clips lack."""
DECAY = 0.05
ANCHOR = 0.0
FLOOR = 30
LINEAR = False
BATCH_CLIPS, SCORED_FRAMES, CHUNK = 6, 256, 64


def initial(clips: Sequence[Clip], random: Random) -> dict[str, Floats]:
    """Plain cepstra, with the top band copied upwards."""
    powers = [frontend.band_powers(clip.samples) for clip in clips]
    colour = np.mean([np.average(np.log(p), 0, np.sqrt(p.sum(1))) for p in powers], 0)
    colour = (colour - colour.mean()).astype(np.float32)
    order = np.arange(CEPSTRA)
    cosines = np.cos(np.pi * np.outer(np.arange(WIDEBAND_BANDS) + 0.5, order) / WIDEBAND_BANDS)
    cosines *= np.sqrt(np.where(order, 2, 1) / WIDEBAND_BANDS) * (1 + 11 * np.sin(np.pi * order / 22))
    direct = np.zeros((len(CONTEXT) + 1, BANDS, CEPSTRA))
    np.add.at(direct[list(CONTEXT).index(0)], np.arange(WIDEBAND_BANDS).clip(max=BANDS - 1), 3 * cosines)
    direct = direct.reshape(-1, CEPSTRA)
    inputs = np.concatenate([frontend.network_inputs(p, colour) for p in powers[::4]])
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
        counts[: STATES * len(model.phones)] += FLOOR  # Every phone competes, heard or not.
        self._senones = np.flatnonzero(counts)
        self._priors = np.log(counts[self._senones], dtype=np.float32)[:, None]
        self._mixtures = Mixtures(self._senones)

    def gradient(self, features: Floats, senones: Ints) -> tuple[Floats, float]:
        """Which way each feature should move, and the summed loss."""
        mixtures, right = self._mixtures, (self._senones.searchsorted(senones), np.arange(len(senones)))
        densities, _ = mixtures.densities(features)
        mixed = mixtures.weights @ densities
        likelihoods = mixed[:, *mixtures.places]
        scores = SHARPNESS * np.log(likelihoods).sum(0) + self._priors
        pull = -np.exp((scores - scores.max(0)).clip(min=-30))
        pull /= -pull.sum(0)
        loss = -float(np.log(-pull[right]).sum())
        pull[right] += 1 + LIKELIHOOD
        mixed[:, *mixtures.places] = pull / likelihoods
        shares = (mixtures.weights.swapaxes(2, 3) @ mixed) * densities
        terms = (shares.swapaxes(2, 3) @ mixtures.gaussians).sum(1)
        return 2 * features * terms[..., :CEPSTRA] + terms[..., CEPSTRA:-1], loss


def _example(plain: Weights, clips: Sequence[Clip], random: Random) -> tuple[Floats, Floats, Ints]:
    clip, other = (clips[index] for index in random.integers(len(clips), size=2))
    clip = excerpt(clip, random.choice([1, 2, 4, 10]), random)
    samples = over_a_line(clip.samples, other.samples, random)
    filters = frontend.mel_filters(random.uniform(0.92, 1.08))
    clean, inputs = (
        frontend.network_inputs(frontend.band_powers(sound, filters), plain["usual_colour"])[
            : len(clip.senones)
        ]
        for sound in (clip.samples, samples)
    )
    return inputs, clean @ plain["direct"] + plain["last_bias"], clip.senones


def _gradients(
    weights: Weights, objective: Objective, inputs: Floats, plain: Floats, senones: Ints, random: Random
) -> tuple[dict[str, Floats], float]:
    first, second, cepstra = frontend.layers(weights, inputs)
    features = with_deltas(cepstra)
    moves, loss = np.zeros_like(features), 0.0
    scored = random.permutation(np.arange(3, len(senones) - 3))[:SCORED_FRAMES]
    for at in range(0, len(scored), CHUNK):
        frames = scored[at : at + CHUNK]
        moves[:, frames], part = objective.gradient(features[:, frames], senones[frames])
        loss += part / len(scored)
    precision = (
        np.array([(1 / acoustic_model()._read_gaussians("variances").clip(min=10)).mean((1, 2))], "f4")[0][
            :, None
        ]
        if "P" not in G
        else G["P"]
    )
    G["P"] = precision
    moves += ANCHOR * len(scored) / len(senones) * precision * (with_deltas(plain) - features)
    # Back through the deltas, whose filters are odd (the first) and even (the second).
    out = moves[0] - with_deltas(moves[1])[1] + with_deltas(moves[2])[2]
    into_second = (out @ weights["last"].T) * (second > 0)
    into_first = (into_second @ weights["second"].T) * (first > 0)
    gradients = {"direct": inputs.T @ out}
    for name, below, above in [
        ("last", second, out),
        ("second", first, into_second),
        ("first", inputs, into_first),
    ]:
        gradients |= {name: below.T @ above, f"{name}_bias": above.sum(0)}
    return gradients, loss


def fit(weights: dict[str, Floats], clips: Sequence[Clip], steps: int, random: Random) -> None:
    """Adam, with a rate that falls to nothing."""
    objective = Objective(clips)
    speeds = {name: np.zeros_like(array) for name, array in weights.items()}
    spreads = {name: np.zeros_like(array) for name, array in weights.items()}
    losses = []
    plain = {name: array.copy() for name, array in weights.items()}
    for step in range(1, steps + 1):
        batch = zip(*(_example(plain, clips, random) for _ in range(BATCH_CLIPS)), strict=True)
        gradients, loss = _gradients(weights, objective, *map(np.concatenate, batch), random)
        rate = 0.003 * min(step / 30, 1 - step / steps)
        for name, gradient in gradients.items():
            if LINEAR and name == "last":
                continue
            speeds[name] += 0.1 * (gradient - speeds[name])
            spreads[name] += 0.01 * (gradient**2 - spreads[name])
            size = 5 if name.startswith(("last", "direct")) else 1  # Cepstra are large numbers.
            weights[name] += size * rate * speeds[name] / (np.sqrt(spreads[name] / (1 - 0.99**step)) + 1e-6)
            if name in ("first", "second", "last"):
                weights[name] *= 1 - rate * DECAY
        losses.append(loss)
        if step % 250 == 0:
            print(f"step {step} of {steps}: loss {np.mean(losses[-250:]):.3f}", flush=True)
