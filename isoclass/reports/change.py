"""The from-to table of a change map."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from isoclass.reports.classes import rounded_hectares
from isoclass.reports.report import Report, Table, matrix_text


def add_transitions(
    report: Report, names: Sequence[str], ids: np.ndarray, counts: np.ndarray, hectares: np.ndarray
) -> None:
    """The three arrays are by the class before and the class after."""
    transitions: list[dict[str, Any]] = [
        {"from": names[old], "to": names[new], "id": int(ids[old, new])}
        | {"population": int(counts[old, new]), "hectares": float(hectares[old, new])}
        for old, new in np.argwhere(counts).tolist()
    ]
    areas, unit, spec = (counts, "pixels", ".0f") if np.isnan(hectares).any() else (hectares, "hectares", ".2f")
    balance = [
        {
            "name": name,
            "before": before,
            "after": after,
            "gain": after - kept,
            "loss": before - kept,
            "net": after - before,
        }
        for name, before, after, kept in zip(names, areas.sum(1), areas.sum(0), np.diagonal(areas))
    ]
    report.data |= {"transitions": transitions, "balance": balance}
    report.sections[:0] = [
        f"In {unit}, where both maps have a class:",
        *matrix_text("from \\ to", names, names, areas, spec),
        Table.of(balance, name="", **dict.fromkeys(("before", "after", "gain", "loss", "net"), spec)).text(),
    ]
    rounded = rounded_hectares(hectares.sum() / counts.sum())
    rows = [each | {"hectares": rounded(each["hectares"])} for each in transitions]
    report.table = Table.of(rows, **{"from": "", "to": "", "id": "d", "population": "d", "hectares": ".2f"})
