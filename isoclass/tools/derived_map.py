"""Write a class image that is worked out from another, block by block."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from isoclass.io.publish import StagedOutput
from isoclass.io.raster.grid import Window
from isoclass.io.raster.lineage import Lineage
from isoclass.io.raster.writer import Content, ImageWriter
from isoclass.io.request import RasterTarget
from isoclass.limits import NODATA
from isoclass.reports.classes import area_report, area_rows, describe_map
from isoclass.reports.report import Report
from isoclass.scene.class_map import ClassMap
from isoclass.scene.pixel_area import PixelArea
from isoclass.scene.scene import Scene
from isoclass.stats.legend import MapClass
from isoclass.tools.run import Run

# Given a window of the uncropped map: the new ids, and how many pixels the work changed, if that is of interest.
Derivation = Callable[[Window], tuple[np.ndarray, int]]


def write_derived(
    source: ClassMap,
    derive: Derivation,
    classes: Sequence[MapClass],
    parameters: dict[str, Any],
    out: RasterTarget,
    staged: StagedOutput,
    run: Run,
    lineage: Lineage,
) -> tuple[Report, int]:
    """The report of the new image's areas, and the count of changed pixels."""
    scene, tally, changed = source.scene, np.zeros((2, 256)), 0
    windows = scene.windows()
    content = Content(scene.grid, run.command, parameters, classes=classes, lineage=lineage)
    with ImageWriter(staged, out, content, run.resources) as writer:
        blocks = scene.map(partial(_derive_block, derive, source.pixel_area), "Writing", windows)
        for (ids, block_tally, block_changed), window in zip(blocks, windows):
            writer.write(window, ids)
            tally += block_tally
            changed += block_changed
        if tally[0, NODATA] == scene.grid.window.size:
            raise scene.no_valid_pixel()
        writer.finish()
    facts = describe_map(source, out.path, parameters=parameters)
    return area_report(run.command, facts, *area_rows(classes, source.pixel_area, tally), source.pixel_area), changed


def _derive_block(
    derive: Derivation, pixel_area: PixelArea, scene: Scene, window: Window
) -> tuple[np.ndarray, np.ndarray, int]:
    ids, changed = derive(window._replace(left=window.left + scene.part.left, top=window.top + scene.part.top))
    return ids, pixel_area.tally(ids, window), changed
