"""Remove speckle from a class map."""

import numpy as np

from isoclass.blocks import Block, Labelled, Rule
from isoclass.errors import UsageError
from isoclass.io.request import MapRequest, RasterTarget
from isoclass.kernels.relabel import commonest
from isoclass.maps.class_map import ClassMap
from isoclass.maps.coding import with_nodata
from isoclass.records import record
from isoclass.reports.inputs import Inputs
from isoclass.reports.majority import MajorityReport
from isoclass.runtime import journal
from isoclass.tools.derived_map import Derivation, MapOutput
from isoclass.tools.run import Run


def majority(request: MapRequest, out: RasterTarget | None, size: int, fill: bool, run: Run) -> MajorityReport:
    """Give each pixel the commonest class in the square around it. With `fill`, unclassified pixels get one too."""
    if size % 2 == 0:
        raise UsageError("give an odd `size`, so that the window has a centre")
    with ClassMap(request, run.resources) as part:
        run.begin(part.files())
        output = MapOutput(out, run)
        whole = part.uncropped()  # Pixels just outside the requested part still vote, so that it has no seam.
        if any(id != code for id, code in whole.codes.items()):
            journal.note(f"{whole.name} has codes outside 1 to 254, so its classes are numbered from 1, in order")
        derivation = Derivation(
            source=whole.through(part.source),
            rule=MajorityRule(size, fill),
            classes=whole.classes,
            parameters={"size": size, "fill": fill},
            lineage=whole.lineage,
        )
        smoothed = output.make(derivation)
        run.publish(output.staged)
        return MajorityReport(
            inputs=Inputs.of_map(part, output.path),
            parameters=derivation.parameters,
            coverage=smoothed.coverage,
            labels=smoothed.labels,
            changed=smoothed.tallies["changed"],
        )


@record
class MajorityRule(Rule):
    """Gives each pixel the commonest id in the square of this `size` around it."""

    size: int
    fill: bool

    @property
    def halo(self) -> int:
        """How many pixels the square reaches beyond its centre."""
        return self.size // 2

    def label(self, block: Block, with_layers: bool) -> Labelled:
        """Filter a block that comes with its halo, and count the pixels that change."""
        with_halo = with_nodata(block.pixels[0], block.valid).reshape(-1, block.width)
        before = with_halo[self.halo : -self.halo, self.halo : -self.halo]
        after = commonest(with_halo, self.size, self.fill)
        return Labelled(after.ravel(), tallies={"changed": int(np.count_nonzero(after != before))})
