"""The rule of nodata for a stack of files."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from isoclass.io.raster.grid import Grid
from isoclass.io.raster.tile_store import TileStore
from isoclass.scene.bands import Band
from isoclass.scene.nodata import Fill, NodataRule
from isoclass.scene.stack import Stack

WHOLE_IMAGE_BANDS = 3


def nodata_rule(
    chosen: Sequence[Band],
    every_band: Sequence[Band],
    override: Sequence[float] | None,
    grid: Grid,
    origin: tuple[int, int],
    store: TileStore,
) -> NodataRule:
    """`override` replaces the values that the files declare, and the search for fill."""
    dtypes = [band.dtype for band in chosen]
    if override is not None:
        return NodataRule(dtypes, [[value] * len(chosen) for value in override], None)

    def fill(group: list[Band]) -> Fill:
        group = [band for band in group if _lies_on(band, grid)]
        unchosen = [band for band in group if band not in chosen]
        return Fill(
            np.array([position for position, band in enumerate(chosen) if band in group]),
            Stack(group, grid, store=store).values,
            grid.window,
            len(group) > 1 or (grid.is_georeferenced and group[0].dtype.kind == "u"),
            {band.nodata for band in group if band.nodata is not None},
            any(band.has_mask for band in group),
            Stack(unchosen, grid, origin, store).values if unchosen else None,
        )

    groups = [group for group in _fill_groups(every_band) if any(band in chosen for band in group)]
    return NodataRule(dtypes, [[band.nodata for band in chosen]], list(map(fill, groups)))


def _fill_groups(every_band: Sequence[Band]) -> list[list[Band]]:
    """A whole image keeps its fill when heights, an index or another date are stacked beside it."""
    bands = [band for band in every_band if not band.quality]
    images: dict[object, list[Band]] = {}
    seen = Counter[object]()
    for band in bands:
        file, colour = band.source if band.info.place else None, band.info.number or band.info.common_name
        if file or colour:  # a colour that comes again begins another date
            seen[file, colour] += 1
            images.setdefault((file, seen[file, colour] if colour else 1), []).append(band)
    whole = [group for group in images.values() if len(group) >= WHOLE_IMAGE_BANDS]
    silent = [band for band in bands if not band.declares_validity]
    return whole or ([silent] if len(silent) > 1 else [bands] if bands else [])


def _lies_on(band: Band, grid: Grid) -> bool:
    own = band.source.grid
    return own.window == grid.window or (own.transform is not None and grid.transform is not None)
