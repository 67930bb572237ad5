"""The one way to open anything that gives pixels: find its leaf, put wrappers around that, and give it a budget."""

from dataclasses import replace
from typing import TYPE_CHECKING

from isoclass.bands.matching import StoredBands
from isoclass.errors import FileError, UsageError
from isoclass.imagery.cover import why_nothing_is_valid
from isoclass.imagery.files.inputs import CloudLayer
from isoclass.imagery.files.source import grid_of_file, open_files
from isoclass.imagery.selection import are_unknown, leaves_bands_open, matched_positions, positions_of
from isoclass.imagery.source import KEPT_SHARE, Source
from isoclass.imagery.wrappers.cropped import cropped, requested_window
from isoclass.imagery.wrappers.wrapper import Wrapper
from isoclass.io.gdal_names import local_file
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.request import ImageRequest
from isoclass.runtime.parallel import Resources

if TYPE_CHECKING:
    from isoclass.imagery.area import Area


def open_source(request: ImageRequest, resources: Resources, stored: StoredBands | None = None) -> Source:
    """Open the files or the object that a request names. With `stored`, the source has those bands, in their order.

    A `Source` that is given as the request's pixels stays open when the result is closed.
    """
    return OpenedSource(request, resources, stored)


class OpenedSource(Wrapper):
    """The outermost wrapper. It owns the memory for decoded tiles, and remembers what was asked for."""

    def __init__(self, request: ImageRequest, resources: Resources, stored: StoredBands | None = None) -> None:
        self.request = request
        self._store = TileStore(KEPT_SHARE * resources.memory)
        super().__init__(_open(request, resources, self._store, stored))

    def _describe(self, inner: Source) -> None:
        """Take on the inner source's description, and add what the request says of its pixels to its provenance."""
        super()._describe(inner)
        given = inner.provenance
        masks = given.masks + self.request.masks
        area = self.request.area or given.area
        self.provenance = replace(given, masks=masks, area=area, like=self.request.like or given.like)
        if self.request.nodata is not None:
            self.provenance = replace(self.provenance, nodata=self.request.nodata)

    def uncropped(self) -> Source:
        """Return the same bands and masks over the whole image."""
        whole = self.around(self.inner.uncropped())
        if whole is not self:
            whole.request = replace(self.request, window=None, bbox=None, area=None)
        return whole

    def files(self) -> set[str]:
        """Return the files that it reads, with the one that gave its grid."""
        files = super().files()
        if self.request.like:
            return files | {local_file(self.request.like)}
        return files

    def no_valid_pixel(self) -> FileError:
        """Return the error to raise on finding no valid pixel, which names the likeliest cause."""
        return why_nothing_is_valid(self)

    def reserve(self, size: int) -> None:
        """Give up decoded tiles, to make room for `size` bytes that a method will hold."""
        self._store.reserve(size)
        super().reserve(size)

    def close(self) -> None:
        """Close the files, and drop the decoded tiles."""
        super().close()
        self._store.close()


def _open(request: ImageRequest, resources: Resources, store: TileStore, stored: StoredBands | None) -> Source:
    """Open the image, stack any further layers on it, and cut it to the part that is asked for."""
    area = _open_area(request)
    layers = None
    if request.further_layers:
        from isoclass.imagery.files.further_layers import FurtherLayers

        layers = FurtherLayers(request, stored)
        stored = layers.bands_of_image
    source = _open_image(request, resources, store, stored, area)
    if layers:
        source = layers.stacked_on(source, store)
    window = requested_window(source.name, source.grid, request, area)
    if area:
        source = area.applied_to(source)
    return cropped(source, window)


def _open_area(request: ImageRequest) -> "Area | None":
    if request.area is None:
        return None
    from isoclass.imagery.area import Area

    return Area(request.area)


def _open_image(
    request: ImageRequest, resources: Resources, store: TileStore, stored: StoredBands | None, area: "Area | None"
) -> Source:
    """Open the whole image under its masks. It is a composite if the request or the stored bands have a rule."""
    like = None
    if request.like:
        like = grid_of_file(request.like)
    if request.composite or (stored and stored.bands[0].summary and _may_be_scenes(request.pixels)):
        from isoclass.imagery.composite.opening import open_composite

        composite = open_composite(request, resources, store, stored, area, like)
        if composite:
            return composite
    if request.dates:
        raise UsageError("`dates` chooses the scenes of a composite; add `composite=median`")
    if request.pixels is None:
        return _open_files(request, resources, store, stored, area, like)
    if like:
        raise UsageError("`like` is for files and composites; reproject an object first, as rioxarray or odc-geo can")
    return _open_object(request, resources, store, stored, area)


def _may_be_scenes(pixels: object) -> bool:
    """Return whether an input could have dates: files do, and xarray objects, but not a bare array or one source."""
    return pixels is None or hasattr(pixels, "coords")


def _open_files(
    request: ImageRequest,
    resources: Resources,
    store: TileStore,
    stored: StoredBands | None,
    area: "Area | None",
    like: Grid | None,
) -> Source:
    """Open one scene of files."""
    files = open_files(request, resources, store, stored, like)
    cloud_layers = files.inputs.cloud_layers()
    window = requested_window(files.name, files.grid, request, area)
    files = files.focused_on(window)
    if leaves_bands_open(request) and not stored:
        files = files.without_empty_bands()
    source = _masked(files, request, cloud_layers, store)
    files.inputs.check_offsets(cropped(source, window), files.chosen)
    if not like:
        files.note_resampling()
    return source


def _open_object(
    request: ImageRequest, resources: Resources, store: TileStore, stored: StoredBands | None, area: "Area | None"
) -> Source:
    """Open the array, the xarray object or the source that a request holds."""
    from isoclass.imagery.memory.source import MemorySource, open_in_memory

    if request.keep_clouds or request.resolution:
        raise UsageError("`keep_clouds` and `resolution` are for products; give them when you open the files")
    if isinstance(request.pixels, Source):
        source = _borrow(request.pixels, request, resources, stored)
    else:
        source = open_in_memory(request, resources, stored)
    window = requested_window(source.name, source.grid, request, area)
    # A model that lacked one of a bare array's bands could never be matched to that array.
    may_set_aside = leaves_bands_open(request) and not stored and not are_unknown(source.bands)
    if may_set_aside and isinstance(source, MemorySource):
        source = source.focused_on(window).without_empty_bands()
    return _masked(source, request, [], store)


def _masked(source: Source, request: ImageRequest, cloud_layers: list[CloudLayer], store: TileStore) -> Source:
    """Return a source under the user's masks and its own cloud masks, or the source itself if there are none."""
    if not request.masks and not cloud_layers:
        return source
    from isoclass.imagery.masks.clouds import open_clouds
    from isoclass.imagery.masks.user import open_masks
    from isoclass.imagery.wrappers.masked import Masked

    masks = open_masks(request.masks, source.full_grid, store)
    clouds = open_clouds(cloud_layers, source.full_grid, store)
    return Masked(source, masks, clouds)


def _borrow(given: Source, request: ImageRequest, resources: Resources, stored: StoredBands | None) -> Source:
    """Return a user's source with the bands and the nodata that are asked for."""
    from isoclass.imagery.wrappers.borrowed import Borrowed

    if not hasattr(given, "extent"):
        raise UsageError(f"{type(given).__name__} has no grid; call super().__init__(grid, bands) in its __init__")
    source: Source = Borrowed(given, resources)
    if isinstance(given, OpenedSource) and stored and not request.bands:
        if stored.bands != given.bands:  # Its files may have other bands than it shows.
            source = OpenedSource(given.request, resources, stored)
        stored = None
    return _select(source, request, stored)


def _select(source: Source, request: ImageRequest, stored: StoredBands | None) -> Source:
    """Return a source with the requested bands in the stored order, and with the requested nodata."""
    from isoclass.imagery.wrappers.borrowed import Selected

    every_position = list(range(len(source.bands)))
    positions = every_position
    is_certain = source.is_surely_matched
    if request.bands:
        positions = positions_of(request.bands, source.bands, source.name)
    if stored:
        chosen = [source.bands[position] for position in positions]
        match = matched_positions(stored, chosen, source.name)
        positions = [positions[place] for place in match.order]
        is_certain = match.is_certain
    has_the_same_bands = positions == every_position and is_certain == source.is_surely_matched
    if has_the_same_bands and not request.nodata:
        return source
    return Selected(source, positions, request.nodata or (), is_certain)
