"""The saved transform of `pca`: versioned JSON at full precision."""

import numpy as np

from isoclass.errors import FileError
from isoclass.io.signatures.saved_json import (
    check_weights,
    document_head,
    dump_document,
    field,
    is_sane,
    numbers,
    parse_bands,
    parse_document,
)
from isoclass.io.text import read_text
from isoclass.limits import MAX_MAGNITUDE, MAX_TABLE_BYTES
from isoclass.stats.components import Components

FORMAT = "isoclass-pca"
ROUNDING = 0.01  # of the length of an axis, for loadings typed from a printed table


def dump_transform(components: Components) -> str:
    head = document_head(FORMAT, components.bands) | {
        "count": components.count,
        "mean": components.mean,
        "stdev": components.stdev,
        "weights": components.weights,
    }
    entries = [{"variance": value, "loadings": axis} for value, axis in zip(components.variances, components.axes)]
    return dump_document(head, "components", entries)


def read_transform(path: str) -> Components:
    text = read_text(path, MAX_TABLE_BYTES)
    try:
        return _parse(text)
    except ValueError as error:
        raise FileError(f"{path} is not a usable transform: {error}; make one with `save_transform`") from error


def _parse(text: str) -> Components:
    document = parse_document(text, FORMAT)
    bands, entries = parse_bands(document), field(document, "components", list)
    mean, stdev, weights = numbers(document, "mean"), numbers(document, "stdev"), numbers(document, "weights", False)
    if not all(is_sane(values, (len(bands),)) for values in (mean, stdev)) or stdev.min() < 0:
        raise ValueError(f'"mean" and "stdev" each need {len(bands)} finite numbers, and no deviation is negative')
    if stdev.max() < 1 / MAX_MAGNITUDE:
        raise ValueError("no band varies")
    check_weights(weights, len(bands))
    if not 1 <= len(entries) <= len(bands):
        raise ValueError(f"it needs 1 to {len(bands)} components")
    variances, axes = [], []
    for number, entry in enumerate(entries, 1):
        variance, axis = field(entry, "variance", int | float), numbers(entry, "loadings")
        if not 0 <= variance < MAX_MAGNITUDE**2 or not is_sane(axis, (len(bands),)):
            raise ValueError(f"component {number} needs a variance and {len(bands)} loadings, all finite")
        if axis.any() and abs(np.linalg.norm(axis) - 1) > ROUNDING:
            raise ValueError(f"the squares of the loadings of component {number} do not sum to 1")
        variances.append(float(variance))
        axes.append(axis)
    return Components(bands, field(document, "count", int), mean, stdev, weights, np.array(variances), np.array(axes))
