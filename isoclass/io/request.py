"""What a user asks to read. Free of heavy imports, since the command line builds it."""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from isoclass.addresses import public_name
from isoclass.options import Format
from isoclass.records import record

if TYPE_CHECKING:
    from datetime import date

FORMATS = get_args(Format)
SUFFIX_FORMATS = {".tif": "GTiff", ".tiff": "GTiff", ".img": "HFA", ".pix": "PCIDSK", ".png": "PNG"}
SUFFIX_FORMATS |= dict.fromkeys((".dat", ".envi", ".bsq", ".bil", ".bip"), "ENVI")


class _NamesAnInput:
    """A base for requests that have a `path`. It replaces that with a form that shows no password or token."""

    path: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", public_name(self.path))


@record
class Input(_NamesAnInput):
    """An image file or a product."""

    path: str
    bands: tuple[int | str, ...] | None = None  # of this file, by name or from 1


class ValueRange(NamedTuple):
    """The numbers from `low` to `high`, with both ends."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low}-{self.high}"


@record
class MaskRequest(_NamesAnInput):
    """A mask, with the values that it keeps and the bits that drop a pixel."""

    path: str
    values: tuple[float | ValueRange | str, ...] = ()  # Text is the name of a class.
    bits: tuple[int, ...] = ()
    band: int | str | None = None
    is_shared: bool = False  # the values and bits were given once, for all the masks


@record
class ImageRequest:
    """An image, and which of its bands and pixels count."""

    inputs: tuple[Input, ...]
    bands: tuple[int | str, ...] | None = None  # of the stack
    window: tuple[int, ...] | None = None  # column, row, width, height
    bbox: tuple[float, ...] | None = None
    masks: tuple[MaskRequest, ...] = ()
    nodata: tuple[float, ...] | None = None  # in place of the declared values and the search for fill
    keep_clouds: bool = False
    resolution: int | None = None
    pixels: Any = None  # an array, an xarray object or a Source, in place of `inputs`
    composite: str | None = None  # the rule that merges the inputs, which are then scenes and not bands
    dates: "tuple[date, date] | None" = None  # of the scenes to merge, with both ends
    area: str | None = None  # a file of polygons
    like: str | None = None  # a raster whose grid is taken
    further_layers: tuple[Input, ...] = ()


@record
class MapRequest(ImageRequest):
    """A class map."""

    zero: Literal["class", "unclassified"] | None = None  # overrules what the file suggests


@record
class SitesRequest(_NamesAnInput):
    """Training, reference or seed sites: a label raster, polygons or points."""

    path: str
    field: str | None = None
    layer: str | None = None
    crs: str | None = None
    is_reference: bool = False  # such a file may hold the map's own classes beside the true ones
    band: int | str | None = None  # of a raster that has several
    background: tuple[float, ...] | None = None  # the values of a raster that mark no site
    data: Any = None  # a GeoDataFrame, an array or a DataArray; `path` is then only what messages call it


@record
class RasterTarget:
    """Where and how an image is to be written."""

    path: str
    format: str | None = None
    options: tuple[tuple[str, str], ...] = ()
