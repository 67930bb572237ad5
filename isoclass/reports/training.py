"""What a report says of the training sites: where they came from, and what became of them."""

from typing import TYPE_CHECKING, Any

from isoclass.reports.layout import paragraph
from isoclass.reports.table import Table

if TYPE_CHECKING:
    from isoclass.sites.training import TrainingAccount

CAUSES = {
    "masked": "masked",
    "cloud": "under cloud",
    "nodata": "on nodata",
    "fill": "on fill",
    "contested": "in sites of two classes",
}


def sites_fields(name: str, field: str | None) -> dict[str, str]:
    """Return the name of the sites, and the field that gave their classes if one did."""
    fields = {"training": name}
    if field:
        fields["field"] = field
    return fields


def account_fields(account: "TrainingAccount | None") -> dict[str, Any]:
    """Return what the account adds to a report's JSON, which is nothing if no sites were used."""
    if account is None:
        return {}
    classes = [row._asdict() for row in account.classes]
    return {"training_sites": {"classes": classes, "pixels_lost": account.pixels_lost}}


def account_text(account: "TrainingAccount | None") -> str:
    """Tabulate each class's sites and pixels, used and lost, and say why any were lost."""
    if account is None:
        return ""
    specs = {"id": "d", "name": ""}
    has_sites = account.classes[0].sites_used is not None  # A label raster has only pixels.
    if has_sites:
        specs.update(sites_used="d", sites_lost="d")
    specs.update(pixels_used="d", pixels_lost="d")

    lines = ["Training:", Table.of(account.classes, **specs).text()]
    losses = [f"{count} are {CAUSES[cause]}" for cause, count in account.pixels_lost.items()]
    if losses:
        lines.append(paragraph(f"Of the pixels that are lost, {', '.join(losses)}."))
    if any(row.sites_lost for row in account.classes):
        lines.append(paragraph("A site is lost if it holds the centre of no valid pixel, or if others cover it."))
    return "\n".join(lines)
