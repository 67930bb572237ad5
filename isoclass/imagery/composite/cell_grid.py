"""Cut a composite into cells that follow the blocks of its scenes, so that few pieces have to wait for a later cell."""

from collections import Counter
from collections.abc import Sequence

from isoclass.imagery.composite.pieces import Layout
from isoclass.imagery.source import Tiling
from isoclass.io.raster.layout import Lattice, edges_of
from isoclass.io.raster.window import Window

WARPED_CELL = (512, 1024)  # the rows and columns of a cell, where no scene lies on the grid
HALO_MARGIN = 32  # pixels around the part to be mapped that share its cells, for the rules that look at neighbours


class CellGrid:
    """Columns of cells. Their widths follow the commonest layout, and their rows whichever prevails in each column.

    Cells also end just outside the `focus`, so that nothing further out is merged for the map.
    """

    def __init__(self, layouts: Sequence[Layout], image: Window, focus: Window) -> None:
        """`layouts` has that of each scene."""
        self._scene_counts = Counter(layouts)
        self._image = image
        self._around_focus = focus.padded(HALO_MARGIN).intersection(image)
        self.tiling = _leading_tiling(self._scene_counts)
        _, width = self.tiling.shape
        left_offset, _ = self.tiling.offset
        column_edges = {*edges_of(image.width, width, left_offset), self._around_focus.left, self._around_focus.right}
        self._columns = Lattice(sorted(column_edges), [0, image.height])
        self._cells_by_column: dict[Window, Lattice] = {}

    @property
    def across(self) -> int:
        """The number of columns that have pixels in focus."""
        return len(self._columns.under(self._around_focus))

    def under(self, window: Window) -> list[Window]:
        """Return the cells that have pixels in a window, column by column."""
        cells = []
        for column in self._columns.under(window):
            if column not in self._cells_by_column:
                self._cells_by_column[column] = Lattice([column.left, column.right], self._row_edges(column))
            cells += self._cells_by_column[column].under(window)
        return cells

    def _row_edges(self, column: Window) -> list[int]:
        """Return where the cells of a column meet: at the tops of the blocks that most of its pixels come from."""
        height, _ = self.tiling.shape
        _, top_offset = self.tiling.offset
        edges = set(edges_of(self._image.height, height, top_offset))

        def pixels_in_column(layout: Layout) -> int:
            return self._scene_counts[layout] * layout.reach(layout.whole).intersection(column).size

        own_edges = max(self._scene_counts, key=pixels_in_column).row_edges_in(column)
        if own_edges:
            edges = {edge for edge in edges if not min(own_edges) < edge < max(own_edges)} | set(own_edges)
        return sorted(edges | {self._around_focus.top, self._around_focus.bottom})


def _leading_tiling(scene_counts: Counter[Layout]) -> Tiling:
    """Return the blocks of the commonest layout that needs no warping, as they lie on the composite's grid."""
    for layout, _ in scene_counts.most_common():
        if layout.shift:
            shift_columns, shift_rows = layout.shift
            own_columns, own_rows = layout.tiling.offset
            return Tiling(layout.tiling.shape, (own_columns + shift_columns, own_rows + shift_rows))
    return Tiling(WARPED_CELL)
