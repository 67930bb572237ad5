"""Remove speckle from a class map."""

from functools import partial

import numpy as np

from isoclass.io.raster.grid import Window
from isoclass.io.request import RasterTarget, SceneRequest
from isoclass.kernels.relabel import commonest
from isoclass.limits import NODATA
from isoclass.reports.report import Report
from isoclass.runtime import journal
from isoclass.scene.class_map import ClassMap
from isoclass.tools.derived_map import write_derived
from isoclass.tools.run import Run


def majority(request: SceneRequest, zero: str | None, out: RasterTarget, size: int, fill: bool, run: Run) -> Report:
    with ClassMap(request, zero, run.resources) as part:
        run.begin(part.scene.files())
        staged = run.claim_image(out)
        whole = part.uncropped()  # pixels outside a window still vote, so that it has no seam either
        whole.survey()
        whole.note_doubt()
        if any(id != code for id, code in whole.codes.items()):
            journal.note(f"{whole.path} has codes outside 1 to 254, so its classes are numbered from 1, in order")
        derive = partial(_filter_block, whole, size, fill)
        report, changed = write_derived(
            part, derive, whole.classes, {"size": size, "fill": fill}, out, staged, run, whole.lineage
        )
        report.data["changed"] = changed
        report.sections.insert(0, f"{changed} pixels changed class.")
        run.publish(staged)
        return report


def _filter_block(source: ClassMap, size: int, fill: bool, window: Window) -> tuple[np.ndarray, int]:
    margin = size // 2
    around = Window(window.left - margin, window.top - margin, window.width + 2 * margin, window.height + 2 * margin)
    inside = source.scene.grid.window.clipped(around.grown(0)) or window
    padded = np.full((around.height, around.width), NODATA, np.uint8)
    padded[inside.slices_in(around)] = source.read(inside)
    winners = commonest(padded, size, fill)
    return winners, int(np.count_nonzero(winners != padded[window.slices_in(around)]))
