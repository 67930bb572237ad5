"""The reports of `signatures` and `train`: the statistics of each class."""

from collections.abc import Sequence
from typing import Any

from isoclass.bands.info import band_titles
from isoclass.legend.classes import MapClass
from isoclass.records import keyword_record
from isoclass.reports.classification import SEPARABILITY_NOTE
from isoclass.reports.inputs import Inputs
from isoclass.reports.layout import paragraph, text_with_bands, with_bands
from isoclass.reports.report import Report, Section
from isoclass.reports.table import Column, Table
from isoclass.reports.training import account_fields, account_text, sites_fields
from isoclass.sites.training import TrainingAccount
from isoclass.stats.signatures import Signature, Signatures


@keyword_record
class ClassStatistics(Report):
    """The statistics of some classes. Its table has a row for each class, with its mean in each band."""

    signatures: Signatures
    significance: Sequence[float | None]  # each class's separability from the most similar, if there is another
    with_covariance: bool = False

    @property
    def band_titles(self) -> list[str]:
        """The title of each band."""
        return band_titles(self.signatures.bands)

    @property
    def table(self) -> Table:
        """Each class's name, colour, count of pixels, significance and means."""
        return with_bands(self._class_table(), self.band_titles, self.signatures.means)

    def _sections(self) -> list[Section]:
        means = text_with_bands(self._class_table(), self.band_titles, self.signatures.means, "mean")
        names = Table.of(self.signatures.classes, id="d", name="")
        deviations = text_with_bands(names, self.band_titles, self.signatures.deviations, "standard deviation")
        sections: list[Section] = [f"{means}\n{paragraph(SEPARABILITY_NOTE)}", deviations]
        if self.with_covariance:
            sections += [self._covariance_text(member) for member in self.signatures.members]
        return sections

    def _band_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"bands": self.band_titles}
        if self.signatures.weights is not None:
            fields["weights"] = self.signatures.weights
        return fields

    def _class_rows(self) -> list[dict[str, Any]]:
        """Return all that is known of each class, as the JSON gives it."""
        rows = []
        for member, significance, stdev in zip(self.signatures.members, self.significance, self.signatures.deviations):
            row = {
                **member.particulars,
                "significance": significance,
                "centroid": member.mean,
                "stdev": stdev,
                "minimum": member.minimum,
                "maximum": member.maximum,
            }
            if self.with_covariance:
                row["covariance"] = member.covariance
            rows.append(row)
        return rows

    def _class_table(self) -> Table:
        """Return the columns that come before the bands. Labels are shown only if some label differs from its name."""
        specs = {"id": "d", "name": ""}
        if any(_has_unshown_label(map_class) for map_class in self.signatures.classes):
            specs["label"] = ""
        specs.update(colour="", count="d", significance=".3f")
        return Table.of(self._class_rows(), **specs)

    def _covariance_text(self, member: Signature) -> str:
        caption = paragraph(f"Covariance of {member.map_class}:")
        bands = Table([Column("band", "d"), Column("name")], list(enumerate(self.band_titles, start=1)))
        matrix = text_with_bands(bands, self.band_titles, member.covariance, "covariance")
        return f"{caption}\n{matrix}"


@keyword_record
class SavedSignatures(ClassStatistics):
    """The statistics of classes that were read from files, and perhaps edited."""

    paths: Sequence[str]
    output: str | None

    def _heading(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"inputs": self.paths}
        if self.output:
            facts["output"] = self.output
        return {**facts, **self._band_fields()}

    def _json_fields(self) -> dict[str, Any]:
        return {**self._heading(), "classes": self._class_rows()}


@keyword_record
class TrainedSignatures(ClassStatistics):
    """The statistics of classes that were measured on training sites."""

    inputs: Inputs
    sites_path: str
    field: str | None  # the field of the sites that holds their classes
    training: TrainingAccount  # what became of the sites

    def _heading(self) -> dict[str, Any]:
        return {**self.inputs.heading(), **sites_fields(self.sites_path, self.field), **self._band_fields()}

    def _sections(self) -> list[Section]:
        return [account_text(self.training), *super()._sections()]

    def _json_fields(self) -> dict[str, Any]:
        return {
            **self.inputs.json_fields(),
            **sites_fields(self.sites_path, self.field),
            **self._band_fields(),
            "classes": self._class_rows(),
            **account_fields(self.training),
        }


def _has_unshown_label(map_class: MapClass) -> bool:
    """Return whether a class has an original label that differs from its name."""
    return map_class.label is not None and str(map_class.label) != map_class.name
