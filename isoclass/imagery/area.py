"""The study area: polygons whose box an image is cut to, and outside which it is masked."""

from isoclass.errors import FileError
from isoclass.imagery.masks.user import INSIDE, PolygonMask
from isoclass.imagery.source import Source
from isoclass.imagery.wrappers.masked import Masked
from isoclass.io.raster.grid import Grid, describe_extent, snapped
from isoclass.io.raster.window import Window
from isoclass.io.request import SUFFIX_FORMATS
from isoclass.io.vector.geometries import POLYGON, simple_parts, total_bounds
from isoclass.io.vector.layers import read_layers
from isoclass.io.vector.projection import Placed, place_polygons
from isoclass.runtime import journal


class Area:
    """The polygons of a file."""

    def __init__(self, path: str) -> None:
        self.path = path
        if path.lower().endswith((*SUFFIX_FORMATS, ".jp2")):
            raise FileError(f"{path} is a raster, and `area` takes polygons; give it as `like` or as `mask`")
        layers = read_layers(path, None, None)
        self._layers = layers
        self._polygons = []
        for layer in layers:
            parts, kinds, _ = simple_parts(layer.geometries)
            if (kinds == POLYGON).any():
                self._polygons.append((parts[kinds == POLYGON], layer.crs))
        if not self._polygons:
            raise FileError(f"{path} has no polygon, which `area` needs; buffer its points or lines")
        self._masks: dict[object, PolygonMask] = {}

    def describe(self) -> str:
        """Return its name and where it lies, in words for a message."""
        polygons, crs = self._polygons[0]
        return f"{self.path}, at {describe_extent(total_bounds(polygons).tolist(), crs)}"

    def reaches(self, grid: Grid) -> bool:
        """Return whether any polygon may lie on a grid. It may, if either has no CRS."""
        if not grid.crs or not all(crs for _, crs in self._polygons):
            return True
        return any(placed.meets.any() for placed in self._placed_on(grid))

    def mask_on(self, grid: Grid) -> PolygonMask:
        """Return the mask that keeps the pixels of a grid whose centres lie in a polygon."""
        if grid.identity not in self._masks:
            self._masks[grid.identity] = PolygonMask(self.path, self._layers, grid, [INSIDE])
        return self._masks[grid.identity]

    def box_on(self, grid: Grid) -> Window:
        """Return the window of a grid that the polygons' box touches."""
        if not self.reaches(grid):
            return Window(0, 0, 0, 0)
        return grid.window.clipped(snapped(self.mask_on(grid).bounds())) or Window(0, 0, 0, 0)

    def applied_to(self, source: Source) -> Source:
        """Mask an image outside the polygons. Warn if they reach beyond it, since its hectares are then not theirs."""
        grid = source.full_grid
        with_margin = grid.crop(grid.window.padded(1))  # A polygon that was drawn around the image misses nothing.
        has_crs = all(crs for _, crs in self._polygons)
        if has_crs and any(placed.reaches_beyond.any() for placed in self._placed_on(with_margin)):
            journal.warn(f"{self.path} reaches beyond {source.name}, so only a part of it is mapped")
        return WithinArea(source, [self.mask_on(grid)], ())

    def _placed_on(self, grid: Grid) -> list[Placed]:
        return [place_polygons(polygons, crs, grid) for polygons, crs in self._polygons]


class WithinArea(Masked):
    """A source that is masked outside the area. The whole image has no such mask, so that sites outside still train."""

    def uncropped(self) -> Source:
        """Return the whole image, also outside the area."""
        return self.inner.uncropped()
