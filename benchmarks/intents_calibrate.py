"""Fit the weights that turn an intent classifier's scores into confidences (about five minutes).

    python -m benchmarks.intents_calibrate [--write]

It draws apps of many sizes from the corpora's training files, and asks each of them sentences that it did
not learn from: its own, and some from intents that it lacks. The test splits are not read. The figures
printed are for a quarter of the apps, which the fit did not see.
"""

import argparse
import json
import random
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from vxml_engine.grammar.intents import calibration, classifier, encoder, examples

SHARED = Path(__file__).resolve().parents[2] / "shared" / "intents"
ASKED = 100


def corpus(name):
    found = examples.read((SHARED / f"{name}.intents.yml").read_text("utf-8"), name)
    intents = [list(map(examples.sentence, some[:150])) for some in found.intents.values()]
    return intents, list(map(examples.sentence, found.out_of_scope))


def draw_apps(count=400):
    """Each is its examples, its out-of-scope examples, and sentences with their intents (-1 for none)."""
    rng = random.Random(1)
    (banking, _), (clinc, strays), (snips, _) = map(corpus, ["banking77", "clinc150", "snips"])
    shapes = [(clinc, 150, 75)] * 4 + [(banking, 77, 100), (banking, 60, 50), (clinc, 100, 30)] * 2
    for _ in range(count):
        source = rng.choice([clinc] * 6 + [banking] * 3 + [snips])
        size = min(rng.choice([1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 40]), len(source) - 1)
        shapes.append((source, size, rng.choice([3, 5, 5, 8, 10, 15, 20, 30, 60])))
    for source, size, each in shapes:
        shuffled, strays = rng.sample(source, len(source)), rng.sample(strays, len(strays))
        learned, own = [], []
        for label, sentences in enumerate(shuffled[:size]):
            # Neighbours in a file are often by one writer, so what is asked is one unbroken run.
            start = rng.randrange(len(sentences))
            sentences = sentences[start:] + sentences[:start]
            held, rest = sentences[: len(sentences) // 4], sentences[len(sentences) // 4 :]
            learned.append(rng.sample(rest, min(len(rest), max(3, round(each * rng.uniform(0.7, 1.5))))))
            own += [(sentence, label) for sentence in held]
        near = [sentence for sentences in shuffled[size:] for sentence in sentences]
        taught = rng.choice([0, 0, min(each, 50)]) if size < 150 else 50
        asked = ASKED * (1 + size // 10)
        foreign = strays[50:] + rng.sample(near, min(len(near), 25 if source is banking else 50))
        yield learned, strays[:taught], rng.choices(own, k=asked) + [(s, -1) for s in foreign]


def gather(app, encode):
    """The evidence for each sentence asked, its intent, and its weight."""
    learned, taught, asked = app
    weigh = classifier.Classifier(classifier.train(learned, taught, encode), encode).weigh
    labels = np.array([label for _, label in asked])
    foreign = labels < 0
    # The more that an app covers, the fewer callers are taken to stray outside it.
    share = 0.16 / (1 + (len(learned) / 45) ** 2)
    weights = np.where(foreign, share / foreign.sum(), (1 - share) / (~foreign).sum())
    return [weigh(sentence) for sentence, _ in asked], labels, weights * (1 + len(learned) / 20)


def fit(apps):
    own = [
        (np.array([e.of_intents() for e in evidence])[labels >= 0], labels[labels >= 0], weights[labels >= 0])
        for evidence, labels, weights in apps
    ]

    def loss(w):
        total, slope = 0.0, 0.0
        for signs, labels, weights in own:
            logs = signs @ w - logsumexp(signs @ w, axis=1, keepdims=True)
            rows = np.arange(len(labels))
            total -= weights @ logs[rows, labels]
            slope += weights @ (np.einsum("nk,nkf->nf", np.exp(logs), signs) - signs[rows, labels])
        return total, slope

    intents = minimize(loss, np.zeros(own[0][0].shape[2]), jac=True, tol=1e-2).x
    signs = [e.of_scope(int((e.of_intents() @ intents).argmax())) for app in apps for e in app[0]]
    labels, weights = (np.concatenate([app[part] for app in apps]) for part in (1, 2))
    scope = LogisticRegression(C=100, fit_intercept=False, solver="newton-cholesky")
    scope.fit(signs, labels >= 0, weights)
    return {"intents": intents.round(4).tolist(), "scope": scope.coef_[0].round(4).tolist()}


def report(apps, fitted):
    for name, low, high in [("1-2", 1, 2), ("3-20", 3, 20), ("21-149", 21, 149), ("150", 150, 150)]:
        rows = []
        for evidence, labels, weights in apps:
            if low <= len(evidence[0].sizes) - 1 <= high:
                chances = np.array([calibration.probabilities(e, fitted) for e in evidence])
                rows.append([chances.max(1), chances.argmax(1) == labels, labels >= 0, weights])
        confidence, right, own, weights = np.hstack(rows)
        accepted, bins = confidence >= 0.5, (confidence * 10).astype(int)
        error = np.abs(np.bincount(bins, weights * (confidence - right))).sum() / weights.sum()
        print(
            f"  {name:>6} intents: {100 * np.average(right * accepted, weights=weights * own):.1f} % right, "
            f"{100 * np.average(~accepted, weights=weights * (1 - own)):.1f} % of out-of-scope caught, "
            f"confidence off by {error:.3f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the weights that are shipped")
    args = parser.parse_args()
    encoder.download()
    fitted = {}
    for name, encode in [("embeddings", cache(encoder.installed())), ("tfidf", None)]:
        apps = [gather(app, encode) for app in draw_apps()]
        fitted[name] = fit([app for number, app in enumerate(apps) if number % 4])
        print(name)
        report(apps[::4], fitted[name])
    if args.write:
        calibration.WEIGHTS.write_text(json.dumps(fitted, indent=1) + "\n")


if __name__ == "__main__":
    main()
