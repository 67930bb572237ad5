"""What everything that gives pixels has in common: a grid, bands, and blocks of pixels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from isoclass.bands.info import BandInfo, Units, band_titles, conversion
from isoclass.blocks import Block
from isoclass.errors import FileError, MethodError, NoValidPixel, UsageError
from isoclass.imagery.provenance import Provenance
from isoclass.imagery.window_pixels import block_from_pixels, common_dtype, pixels_from_block
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.layout import OUTPUT_TILE, plan_blocks
from isoclass.io.raster.window import Window
from isoclass.limits import MAX_BANDS
from isoclass.records import record
from isoclass.runtime import journal
from isoclass.runtime.parallel import AHEAD, Resources

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from isoclass.imagery.memory.coordinates import Coordinates

R = TypeVar("R")

KEPT_SHARE = 0.75  # of the memory budget; blocks under way take the rest
COVARIANCE_COPIES = 12  # made while they are read, conditioned, inverted and compared
SPARE_BYTES = 96 << 20  # of the program's own allowance
PROBED_BLOCKS = 8  # to learn whether a pass will wait for servers

# Why a pixel is not valid, in the words of messages.
MASKED = "the mask"
CLOUDY = "cloud in"
MISSING = "gaps in"


@record
class Gap:
    """The pixels that one input, mask or band does not give."""

    cause: str  # MASKED, CLOUDY or MISSING
    name: str
    is_missing: np.ndarray

    @property
    def title(self) -> str:
        """What messages call it, such as "gaps in june.tif"."""
        return f"{self.cause} {self.name}"


@record
class Tiling:
    """The pieces in which a source is cheapest to read."""

    shape: tuple[int, int]  # rows and columns
    offset: tuple[int, int] = (0, 0)  # the column and row, among the tiles, of the source's first pixel


class Source:
    """An image that is read window by window, so that it may be of any size.

    To make your own, give its grid and bands to `__init__`, and implement `read_window`. The package's own sources
    implement `read` instead, which is faster. Each of the two methods falls back on the other.

    Windows count from the corner of `extent`, the part of the image to work on. `whole` is the entire image in the
    same coordinates, and so reaches beyond the extent of a cropped source.
    """

    name: str
    bands: tuple[BandInfo, ...]
    dtype: np.dtype
    extent: Window
    whole: Window
    grid: Grid  # of the extent; it may lack georeferencing
    full_grid: Grid  # of the whole image
    resources = Resources.serial()
    provenance = Provenance()
    tiling = Tiling((OUTPUT_TILE, OUTPUT_TILE))
    coordinates: "Coordinates | None" = None  # of the xarray object that it reads, if it reads one
    is_surely_matched = True  # If not, only the pixels can confirm that its bands are those of a model.

    def __init__(
        self, grid: Grid, bands: Sequence[str | BandInfo], dtype: "DTypeLike" = "float32", name: str | None = None
    ) -> None:
        """Describe the source. `bands` are names, or another source's bands. Messages call it by `name`."""
        self.name = name or type(self).__name__
        if not isinstance(grid, Grid):
            raise UsageError(f"the `grid` of {self.name} is no grid; give that of an opened scene")
        if isinstance(bands, str) or not isinstance(bands, Sequence) or not 1 <= len(bands) <= MAX_BANDS:
            raise UsageError(f"give the `bands` of {self.name} as 1 to {MAX_BANDS} names, or as those of a scene")
        if np.dtype(dtype).kind not in "iuf":
            raise UsageError(f"the `dtype` of {self.name} is {np.dtype(dtype)}; give a type of real numbers")
        self.grid = grid
        self.full_grid = grid
        self.extent = grid.window
        self.whole = grid.window
        self.bands = tuple(in_true_values(band) for band in bands)
        self.dtype = common_dtype([np.dtype(dtype)])
        self.provenance = Provenance(inputs=(self.name,))

    # Reading

    def read_window(self, window: Window) -> np.ndarray:
        """Return a window's pixels as (bands, rows, columns), with NaN for nodata.

        Any scale and offset are applied, so that scenes with different ones can be combined. An implementation may
        return a masked array, and is called from several threads at once.
        """
        if type(self).read is Source.read:
            raise UsageError(f"{type(self).__name__} gives no pixels; give it the method read_window(self, window)")
        window = Window(*window)
        if not self.whole.contains(window):
            raise UsageError(
                f"{window} lies outside the {self.extent.width} x {self.extent.height} pixels of {self.name}; "
                "combine only scenes that have the same grid"
            )
        return pixels_from_block(self.read(window), window, self.bands)

    def read(self, window: Window, at: np.ndarray | None = None, keep: bool = False) -> Block:
        """Return a window's stored numbers in scan order, or only those at the positions `at`.

        `keep` says that a later pass will want them again, and may spare it the decoding.
        """
        return block_from_pixels(self.read_window(window), window, at, len(self.bands), self.dtype, self.name)

    def read_allowed(self, allowed: np.ndarray | None, window: Window, at: np.ndarray | None, keep: bool) -> Block:
        """Read as `read` does, with only the `allowed` pixels valid or tallied. None allows all of them."""
        block = self.read(window, at, keep)
        if allowed is None:
            return block
        return replace(block, valid=block.valid & allowed)

    def windows(self, extra_bytes: int = 0, halo: int = 0) -> list[Window]:
        """Return its blocks in scan order.

        `extra_bytes` is the size of a block's result for each pixel, and `halo` how far beyond it the work will read.
        """
        tiling = self.tiling
        pixel_bytes = len(self.bands) * self.dtype.itemsize
        return plan_blocks(self.extent, tiling.shape, tiling.offset, pixel_bytes, self.resources, extra_bytes, halo)

    def from_the_middle(self) -> list[Window]:
        """Return its blocks from the middle outwards, which puts first those likeliest to hold data."""

        def distance_from_middle(window: Window) -> int:
            across = abs(window.left + window.right - self.extent.width)
            down = abs(window.top + window.bottom - self.extent.height)
            return across + down

        return sorted(self.windows(), key=distance_from_middle)

    def map(
        self, task: Callable[[Self, Any], R], title: str, windows: Sequence[Any] | None = None, ahead: int = AHEAD
    ) -> Iterator[R]:
        """Yield the results of `task` on each block, or on other items, in order. It must pickle, for a cluster."""
        if windows is None:
            windows = self.windows()
        executor = self.resources.blocks
        if self._waits_for_servers():
            results = executor.map_with_waits(partial(task, self), windows, ahead)
        else:
            results = executor.map(partial(task, self), windows, ahead)
        return journal.track(results, title, len(windows))

    def is_on_servers(self) -> bool:
        """Return whether any of its pixels come from a server."""
        return False

    def must_fetch(self, window: Window) -> bool:
        """Return whether a server has yet to send some of a window's pixels."""
        return False

    def _waits_for_servers(self) -> bool:
        """Return whether a pass would wait for a server, judging by a few blocks spread over the image."""
        if not self.is_on_servers():
            return False
        windows = self.windows()
        step = len(windows) // PROBED_BLOCKS + 1
        return any(self.must_fetch(window) for window in windows[::step])

    # What its numbers mean

    @property
    def band_titles(self) -> list[str]:
        """The names of its bands, with numbers for those that have none."""
        return band_titles(self.bands)

    @property
    def physical_bands(self) -> tuple[BandInfo, ...]:
        """Its bands, described in the units that centroids and thresholds are given in.

        Kernels still read stored numbers, which `to_physical` converts.
        """
        return self.bands

    @property
    def gains(self) -> np.ndarray:
        """The factors that turn a difference of stored numbers into physical units."""
        gains, _ = conversion(self.bands, self.physical_bands)
        return np.abs(gains)

    def to_physical(self, values: np.ndarray) -> np.ndarray:
        """Convert stored numbers, with the bands on the last axis, to physical units."""
        gains, biases = conversion(self.bands, self.physical_bands)
        return values * gains + biases

    # Where it lies and where it came from

    @property
    def part(self) -> Window:
        """Where `grid` lies in `full_grid`."""
        return self.extent.moved(-self.whole.left, -self.whole.top)

    @property
    def tags(self) -> Mapping[str, Any]:
        """The attributes of the xarray object that it reads, if it reads one."""
        if self.coordinates is None:
            return {}
        return self.coordinates.attributes

    def files(self) -> set[str]:
        """Return the files that it reads, which no output may replace."""
        return set()

    def returned(
        self, values: np.ndarray, attributes: Mapping[str, Any], layer_names: Sequence[str] | None = None
    ) -> Any:
        """Return a result as a Python user gets it: the array itself, or a DataArray if the source is of xarray.

        `values` are (rows, columns), or with `layer_names` (layers, rows, columns).
        """
        if self.coordinates is None:
            return values
        return self.coordinates.data_array(values, self.part, attributes, layer_names)

    # Other views of the same image. Each returns the source itself if there is nothing to change.

    def uncropped(self) -> "Source":
        """Return the same bands and masks over the whole image."""
        return self

    def unmasked(self) -> "Source":
        """Return the source without the user's masks and without its cloud masks."""
        return self

    def with_clouds_kept(self) -> "Source":
        """Return the source without its cloud masks."""
        return self

    def focused_on(self, part: Window) -> "Source":
        """Return the same source, which judges what is fill only by the pixels in and around `part`."""
        return self

    # Why pixels are missing

    def gaps(self, window: Window, at: np.ndarray | None) -> list[Gap]:
        """Say which of a window's pixels, or of those at the positions `at`, each of its inputs lacks."""
        return [Gap(MISSING, self.name, ~self.read(window, at).valid)]

    def count_cloud(self, allowed: np.ndarray | None, window: Window) -> tuple[int, int]:
        """Count the cloudy and the clear among a window's `allowed` pixels, inside the user's masks."""
        if allowed is None:
            return 0, window.size
        return 0, int(np.count_nonzero(allowed))

    def empty_bands(self) -> list[int]:
        """Return the positions of the bands that are known to be nodata over the whole image."""
        return []

    def no_valid_pixel(self) -> FileError:
        """Return the error to raise on finding no valid pixel."""
        return NoValidPixel(f"{self.name} has no valid pixel to work on")

    def how_to_scale(self) -> str:
        """Return the advice for a method that needs BYTE data."""
        return "stretch it to that range first"

    # Memory and files

    def reserve(self, size: int) -> None:
        """Make room for `size` bytes that a method will hold."""

    def check_room_for(self, classes: int) -> None:
        """Refuse so many classes in so many bands that their covariances would break the memory budget."""
        band_count = len(self.bands)
        covariance_bytes = classes * band_count**2 * np.dtype(np.float64).itemsize
        needed = int((COVARIANCE_COPIES * covariance_bytes - SPARE_BYTES) / KEPT_SHARE)
        if needed > self.resources.memory:
            raise MethodError(
                f"{classes} classes of the {band_count} bands of {self.name} need more memory; "
                f"give `memory={(needed >> 20) + 1}M`, or use fewer bands, as isoclass pca makes"
            )

    def close(self) -> None:
        """Let go of its files and its memory."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def in_true_values(band: str | BandInfo) -> BandInfo:
    """Describe a band as `read_window` gives it, with its scale and offset applied."""
    if not isinstance(band, BandInfo):
        return BandInfo.named(str(band))
    if band.units is None:
        return band
    return replace(band, units=Units(1, 0, band.units.quantity))
