"""What a report says of the pixels that were read, and of the file that was written."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from isoclass.imagery.provenance import Provenance
from isoclass.imagery.source import Source
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.window import Window
from isoclass.io.request import MaskRequest, ValueRange
from isoclass.records import record
from isoclass.runtime.text import counted

if TYPE_CHECKING:
    from isoclass.maps.class_map import ClassMap


@record
class Inputs:
    """The image or map that was read, and the main output. Most reports begin with these."""

    provenance: Provenance
    window: Window
    band_titles: Sequence[str] | None = None  # None for a map
    output: str | None = None
    grid: Grid | None = None  # of a composite, which the user did not give

    @classmethod
    def of(cls, source: Source, output: str | None = None) -> "Inputs":
        """Describe an image."""
        if source.provenance.merger:
            return cls(source.provenance, source.extent, source.band_titles, output, source.grid)
        return cls(source.provenance, source.part, source.band_titles, output)

    @classmethod
    def of_map(cls, class_map: "ClassMap", output: str | None = None) -> "Inputs":
        """Describe a map. Its nodata value is told only if the user gave it."""
        provenance = replace(class_map.provenance, nodata=class_map.request.nodata)
        return cls(provenance, class_map.part, None, output)

    def json_fields(self) -> dict[str, Any]:
        """Return the first fields of a report's JSON."""
        fields: dict[str, Any] = {"inputs": self.provenance.inputs}
        if self.band_titles is not None:
            fields["bands"] = self.band_titles
        fields.update(_product_fields(self.provenance))
        fields.update(_study_fields(self.provenance))
        if self.grid:
            fields["grid"] = _grid_fields(self.grid)
        if self.provenance.nodata:
            fields["nodata_value"] = _one_or_all(self.provenance.nodata)
        elif self.provenance.nodata is not None:
            fields["nodata_value"] = "none"
        fields.update(_mask_fields(self.provenance.masks))
        fields["window"] = list(self.window)
        if self.output:
            fields["output"] = self.output
        return fields

    def heading(self) -> dict[str, Any]:
        """Return the first facts of a report's text."""
        window = self.window
        facts = self.json_fields()
        facts["window"] = f"{window.width} x {window.height} pixels from column {window.left}, row {window.top}"
        merger = self.provenance.merger
        if merger and self.grid:
            for long_list in ("window", "product", "date", "observations"):
                facts.pop(long_list, None)
            scenes = counted(len(merger.scenes), "scene")
            facts["inputs"] = f"{scenes} in {counted(merger.observation_count, 'observation')}"
            facts["grid"] = _grid_text(self.grid)
            if "cloud_mask" in facts:
                facts["cloud_mask"] = sorted({product.cloud_mask or "none" for product in self.provenance.products})
        return facts


def _study_fields(provenance: Provenance) -> dict[str, Any]:
    """Return how scenes were merged, the area and the grid that were asked for, and any further layers."""
    fields: dict[str, Any] = {"area": provenance.area, "like": provenance.like, "with": provenance.further_layers}
    merger = provenance.merger
    if merger:
        fields |= {"composite": merger.rule, "dates": merger.dates, "periods": merger.period_count}
        fields["observations"] = merger.observation_count
    return {name: value for name, value in fields.items() if value}


def _grid_fields(grid: Grid) -> dict[str, Any]:
    fields: dict[str, Any] = {"width": grid.width, "height": grid.height}
    if grid.transform is not None:
        fields |= {"crs": grid.crs and grid.crs.to_string(), "pixel_size": _pixel_size(grid), "bounds": grid.bounds()}
    return fields


def _grid_text(grid: Grid) -> str:
    if grid.transform is None:
        return grid.describe()
    across, down = _pixel_size(grid)
    return f"{grid.width} x {grid.height} pixels of {across:.6g} x {down:.6g}, over {grid.describe()}"


def _pixel_size(grid: Grid) -> tuple[float, float]:
    """Return the width and the height of a pixel, in the units of the CRS."""
    transform = grid.affine
    return math.hypot(transform.a, transform.d), math.hypot(transform.b, transform.e)


def _product_fields(provenance: Provenance) -> dict[str, Any]:
    """Return the name, date, units and cloud mask of each satellite product that was read, if any was."""
    products = provenance.products
    if not products:
        return {}
    return {
        "product": _one_or_all(provenance.product_names),
        "date": _one_or_all([product.date or None for product in products]),
        "units": _one_or_all(provenance.units),
        "cloud_mask": _one_or_all([product.cloud_mask or "none" for product in products]),
    }


def _mask_fields(masks: Sequence[MaskRequest]) -> dict[str, Any]:
    fields = {}
    if masks:
        fields["mask"] = _one_or_all([mask.path for mask in masks])
    if any(mask.values for mask in masks):
        fields["mask_values"] = _one_or_all([_kept_values(mask) for mask in masks])
    if any(mask.bits for mask in masks):
        fields["mask_bits"] = _one_or_all([mask.bits for mask in masks])
    return fields


def _kept_values(mask: MaskRequest) -> list[float | str]:
    """Return a mask's values, with each range as it is typed."""
    values: list[float | str] = []
    for value in mask.values:
        if isinstance(value, ValueRange):
            values.append(str(value))
        else:
            values.append(value)
    return values


def _one_or_all(values: Sequence[Any]) -> Any:
    """Return the only value by itself, and several as they are."""
    if len(values) == 1:
        return values[0]
    return values
