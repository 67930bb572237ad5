"""What a report says of the scenes of a composite, and of how often they saw the ground."""

from typing import Any

from isoclass.blocks import Sightings
from isoclass.imagery.provenance import Merger
from isoclass.reports.layout import paragraph
from isoclass.reports.report import Section
from isoclass.reports.table import Column, Table
from isoclass.runtime.text import counted

SCENES_NOTE = "Covered is the percentage of the area that a scene has, and clear the percentage that it has clear."


def scenes_table(merger: Merger, sightings: Sightings) -> Table:
    """Return a row for each scene, with its date and the percentages of the area that it covers and has clear."""
    columns = [Column("scene"), Column("date"), Column("covered", ".1f"), Column("clear", ".1f")]
    rows = []
    for scene, covered, clear in zip(merger.scenes, sightings.covered.tolist(), sightings.clear.tolist()):
        rows.append([scene.title, scene.date, _percent(covered, sightings.pixels), _percent(clear, sightings.pixels)])
    return Table(columns, rows)


def scenes_sections(merger: Merger | None, sightings: Sightings | None) -> list[Section]:
    """Return the table of the scenes and what they leave unseen, or nothing if the image is no composite."""
    if not merger or not sightings:
        return []
    percents = _percents(merger, sightings)
    never = f"{percents['never_seen']:.1f}% ({counted(sightings.never, 'pixel')})"
    text = f"Of the area, {never} was never seen, and {percents['seen_once']:.1f}% only once."
    if merger.period_count:
        text += f" Where it was seen, {percents['interpolated']:.1f}% of its periods are interpolated."
    return [scenes_table(merger, sightings), paragraph(f"{SCENES_NOTE} {text}")]


def scenes_fields(merger: Merger | None, sightings: Sightings | None) -> dict[str, Any]:
    """Return the same for a report's JSON."""
    if not merger or not sightings:
        return {}
    percents = {f"{name}_percent": percent for name, percent in _percents(merger, sightings).items()}
    return {"scenes": list(scenes_table(merger, sightings)), **percents}


def _percents(merger: Merger, sightings: Sightings) -> dict[str, float]:
    seen_periods = (sightings.pixels - sightings.never) * merger.period_count
    return {
        "never_seen": _percent(sightings.never, sightings.pixels),
        "seen_once": _percent(sightings.once, sightings.pixels),
        "interpolated": _percent(sightings.interpolated, seen_periods),
    }


def _percent(count: int, total: int) -> float:
    return 100 * count / max(total, 1)
