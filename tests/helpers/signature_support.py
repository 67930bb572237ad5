"""Signature files made by hand, and the committed files of version 1."""

import json
from pathlib import Path

import numpy as np
from support import ROOT, report

# Never regenerate these: every later release must keep opening them.
FIXTURES = ROOT / "tests/fixtures"
COVERS = FIXTURES / "signatures-v1.json"
TRANSFORM = FIXTURES / "transform-v1.json"


def save(path, means, covariances=None, bands=None, count=100, weights=None, **per_class):
    """`per_class` gives other keys, each with a value for every class."""
    means = np.asarray(means, float)
    covariances = [np.eye(means.shape[1])] * len(means) if covariances is None else covariances
    classes = [
        {"id": at + 1, "count": count, "mean": mean.tolist(), "covariance": np.asarray(covariance).tolist()}
        | {key: values[at] for key, values in per_class.items()}
        for at, (mean, covariance) in enumerate(zip(means, covariances))
    ]
    head = {"format": "isoclass-signatures", "version": 1, "bands": bands or [None] * means.shape[1]}
    Path(path).write_text(json.dumps(head | {"weights": weights, "classes": classes}))
    return path


def random_classes(seed, count, bands, spread=1.0):
    """Means and covariances; the larger `spread`, the further apart the classes."""
    random = np.random.default_rng(seed)
    roots = random.normal(size=(count, bands, 6 * bands)) * random.uniform(0.8, 1.25, (count, bands, 1))
    return random.normal(0, spread, (count, bands)), roots @ roots.transpose(0, 2, 1) / (6 * bands)


def shown(*words):
    return report("signatures", *words, "--covariance")


def column(result, key):
    return [each[key] for each in result["classes"]]
