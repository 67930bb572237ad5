"""The parameters of Narendra and Goldberg's clustering, in which each hill of the histogram is a class."""

from dataclasses import dataclass
from typing import Annotated

from isoclass.methods.shared import base
from isoclass.parameters import Amount, Option


@dataclass(frozen=True, kw_only=True)
class NGClus(base.Clusterer):
    """Cluster a BYTE image along its histogram's valleys."""

    nlevbin: Annotated[
        int | tuple[int, int, int] | None,
        Option(
            "The width of the histogram's cells, in grey levels. With three widths, INITIAL is tried first, then MIN "
            "if that gives one cluster, or MAX if it gives too many. Default: a width that suits the image.",
            "WIDTH|INITIAL,MIN,MAX",
            low=1,
            high=256,
        ),
    ] = None
    min_size: Annotated[Amount, Option("A cluster with fewer pixels than this joins a neighbour.", "N|P%", low=0)] = (
        "0.25%"
    )
    classes: Annotated[int, Option("Find at most this many classes.", "N", *base.CLASS_COUNT)] = 20

    def _check(self) -> None:
        self._widths()

    def _widths(self) -> tuple[int, int, int] | None:
        if self.nlevbin is None:
            return None
        return base.cell_widths(self.nlevbin)

    def _fit(self, source: "base.Source", given: "base.Signatures | None") -> "base.Model":
        from isoclass.methods.historical.ngclus.fitting import fit_ngclus

        return fit_ngclus(self, source, self._widths(), self.min_size, self.classes)
