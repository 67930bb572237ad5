"""The report of how well each rule does on training sites that it has not seen."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from isoclass.records import keyword_record
from isoclass.reports.inputs import Inputs
from isoclass.reports.layout import matrix_text, paragraph
from isoclass.reports.report import Report, Section
from isoclass.reports.table import Column, Table
from isoclass.reports.training import account_fields, account_text, sites_fields
from isoclass.runtime.text import phrase
from isoclass.sites.training import TrainingAccount

SUSPECTS_NOTE = "These sites look more like another class than like their own, the worst first. Look at each."
SUSPECT_SPECS = {
    "feature": "d",
    "class": "",
    "looks_like": "",
    "probability": ".2f",
    "pixels": "d",
    "x": ".9g",
    "y": ".9g",
}


class ClassScore(NamedTuple):
    """How well one method finds one class."""

    id: int
    name: str
    users: float  # user's accuracy
    producers: float  # producer's accuracy
    f1: float


class MethodScore(NamedTuple):
    """How well one method does on the sites that were left out."""

    name: str
    overall: float  # accuracy
    mean_f1: float
    overall_low: float  # This and the next are the ends of the overall accuracy's 95% interval.
    overall_high: float
    classes: list[ClassScore]


class Suspect(NamedTuple):
    """A training site that looks more like another class than like its own."""

    feature: int  # the number by which its file knows it
    labelled_as: str
    looks_like: str
    probability: float  # of the class that it looks like
    doubt: float  # the higher, the likelier that its label is wrong
    pixels: int
    x: float  # This and the rest say where one of its middle pixels lies.
    y: float
    column: int
    row: int
    file: str  # that holds the site


@keyword_record
class ValidationReport(Report):
    """The accuracy of the supervised methods on sites left out in turn. Its table has a row for each method."""

    inputs: Inputs
    sites_name: str
    field: str | None  # that which gave the classes of the sites
    training: TrainingAccount  # what became of the sites
    methods: Sequence[MethodScore]  # the best first
    close_rivals: Sequence[str]  # the methods that the best does not clearly beat
    matrix: np.ndarray  # the best method's, in training pixels: the map in rows, and the sites in columns
    suspects: Sequence[Suspect]  # the worst first

    @property
    def best(self) -> str:
        """The name of the method that has the highest overall accuracy."""
        return self.methods[0].name

    @property
    def row_titles(self) -> list[str]:
        """The class of each row of the matrix. There is a row for unclassified pixels only if there are any."""
        titles = [f"{score.id} {score.name}".strip() for score in self.methods[0].classes]
        if len(self.matrix) > len(titles):
            titles.append("unclassified")
        return titles

    @property
    def table(self) -> Table:
        """Each method's overall accuracy and mean F1 score, and the interval of the former."""
        return Table.of(self.methods, name="", overall=".4f", mean_f1=".4f", overall_low=".4f", overall_high=".4f")

    def _heading(self) -> dict[str, Any]:
        return self.inputs.heading() | sites_fields(self.sites_name, self.field)

    def _sections(self) -> list[Section]:
        class_numbers = [str(score.id) for score in self.methods[0].classes]
        sections: list[Section] = [
            account_text(self.training),
            "Accuracy on sites left out in turn:",
            self.table,
            paragraph(self._verdict()),
            "The share of each class's pixels that each rule finds:",
            self._producers_table(),
            f"The confusion of {self.best}, in training pixels:",
            *matrix_text("map \\ sites", self.row_titles, class_numbers, self.matrix),
        ]
        if self.suspects:
            sections.append(paragraph(SUSPECTS_NOTE))
            sections.append(self._suspects_table())
        else:
            sections.append("No site looks more like another class than like its own.")
        return sections

    def _json_fields(self) -> dict[str, Any]:
        methods = []
        for method in self.methods:
            classes = [score._asdict() for score in method.classes]
            methods.append(method._asdict() | {"classes": classes})
        return {
            **self.inputs.json_fields(),
            **sites_fields(self.sites_name, self.field),
            "methods": methods,
            "best": self.best,
            "close_rivals": self.close_rivals,
            "rows": self.row_titles,
            "matrix": self.matrix,
            "suspects": [_suspect_fields(suspect) for suspect in self.suspects],
            **account_fields(self.training),
        }

    def _verdict(self) -> str:
        """Say what the intervals mean, and whether the sites show which method is best."""
        intervals = "Low and high bound the overall accuracy on other sites like these, with 95% confidence."
        if self.close_rivals:
            return f"{intervals} These sites do not show that {self.best} is better than {phrase(self.close_rivals)}."
        return f"{intervals} The lead of {self.best} is clear."

    def _suspects_table(self) -> Table:
        """Return the suspects, each with its file if the sites came from several."""
        specs = SUSPECT_SPECS
        if any(suspect.file != self.sites_name for suspect in self.suspects):
            specs = {"file": "", **specs}
        return Table.of(map(_suspect_fields, self.suspects), **specs)

    def _producers_table(self) -> Table:
        """Return the producer's accuracies, with a row for each class and a column for each method."""
        table = Table.of(self.methods[0].classes, id="d", name="")
        for method in self.methods:
            cells = [[score.producers] for score in method.classes]
            table = table.beside(Table([Column(method.name, ".4f")], cells))
        return table


def _suspect_fields(suspect: Suspect) -> dict[str, Any]:
    """Return a suspect's fields as the text and the JSON title them, with `labelled_as` renamed to "class"."""
    titles = {"labelled_as": "class"}
    return {titles.get(name, name): value for name, value in suspect._asdict().items()}
