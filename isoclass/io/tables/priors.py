"""A table of prior probabilities."""

from isoclass.io.tables.sheet import read_table
from isoclass.stats.priors import PriorTable

COLUMNS = {
    "class": ("id", "classid", "number", "code", "name", "classname", "label"),
    "prior": ("priors", "probability", "priorprobability", "prob", "p", "weight", "share", "percent"),
}


def read_priors(path: str) -> PriorTable:
    priors = PriorTable()
    priors.path = path
    for row in read_table(path, [COLUMNS], in_order=True).rows():
        label, prior = str(row.label("class") or row.text("class")), row.number("prior")
        if priors.setdefault(label, prior) != prior:
            raise row.fault(f"class {label} has a second prior; keep one")
    return priors
