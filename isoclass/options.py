"""The options that several functions share. They are the commands' options too, so a name means one thing."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from isoclass.parameters import Option, Path

Format = Literal["GTiff", "COG", "ENVI", "HFA", "PCIDSK", "PNG"]
Style = Literal["text", "json", "csv"]
Bands = Sequence[int | str] | None
Values = Literal["none"] | Sequence[float] | float | None


class Mask(NamedTuple):
    """A mask with its own values to keep or bits to drop, for use among other masks."""

    path: Path
    values: Any = ()
    bits: Sequence[int] = ()


def input_file(help: str, metavar: str = "FILE", is_repeatable: bool = False) -> Option:
    """Declare a file that is read. Python programs may often give an object of their own instead."""
    return Option(help, metavar, role="input", is_repeatable=is_repeatable)


def output_file(help: str, metavar: str = "FILE") -> Option:
    """Declare a file that is written."""
    return Option(help, metavar, role="output")


def band_list(owner: str) -> Option:
    """Declare a choice of bands."""
    return Option(f"Use these bands of the {owner}, counted from 1 or named, as in red,nir.", "1,2,4-6")


Image = Annotated[Any, input_file("", "IN...")]  # paths, what `open` returns, an array or an xarray object
Map = Annotated[Any, input_file("", "MAP")]  # a path, or an array or a DataArray of classes
Out = Annotated[Path, output_file("", "OUT")]
OptionalOut = Annotated[Path | None, output_file("", "OUT")]
Training = Annotated[Any, input_file("The training sites: a label raster, polygons or points.", is_repeatable=True)]
SavedSignatures = Annotated[Path | None, input_file("Use these saved signatures, in place of `training`.")]
Exclude = Annotated[Sequence[str | int], Option("Leave out a class, by name or number.", "CLASS", is_repeatable=True)]
ByPosition = Annotated[bool, Option("Pair the bands with the saved ones in order, whatever their names.")]


class Limits(TypedDict, total=False):
    """What a run may use."""

    threads: Annotated[int | None, Option("The number of threads. Default: one for each usable core.", "N", 1, 1024)]
    memory: Annotated[int, Option("The memory for pixel data. Default: 1G.", "SIZE", 1024)]


class Cluster(TypedDict, total=False):
    """Where the blocks are worked on."""

    scheduler: Annotated[object, Option("Work on this Dask cluster.", "ADDRESS|FILE")]


class Extent(TypedDict, total=False):
    """Which pixels of an image or a map count."""

    window: Annotated[
        tuple[int, int, int, int] | None,
        Option("Use only this part of the image, in pixels from 0.", "COL,ROW,WIDTH,HEIGHT", 0),
    ]
    bbox: Annotated[
        tuple[float, float, float, float] | None, Option("Use only this part of the image, in its own CRS.", "W,S,E,N")
    ]
    mask: Annotated[
        Path | Mask | Sequence[Path | Mask],
        input_file(
            "Work only inside polygons, where a raster is not 0, or where a quality layer is clear.", is_repeatable=True
        ),
    ]
    mask_values: Annotated[
        object,
        Option(
            "Keep only these values, ranges or named classes of the mask. For polygons, 0 is outside and 1 inside.",
            "4,5,0-40",
            is_repeatable=True,
        ),
    ]
    mask_bits: Annotated[
        Sequence[int],
        Option(
            "Drop pixels whose mask value has any of these bits set, counted from 0.",
            "1,2,3",
            0,
            31,
            is_repeatable=True,
        ),
    ]
    nodata: Annotated[
        Values,
        Option("Treat only these values as nodata, whatever the file declares or seems to hold.", "VALUE,...|none"),
    ]


class ProductChoice(TypedDict, total=False):
    """How a satellite product is read."""

    keep_clouds: Annotated[bool, Option("Do not apply a product's cloud mask.")]
    resolution: Annotated[Literal[10, 20, 60] | None, Option("Read Sentinel-2 L2A at this pixel size, in metres.")]


class BandChoice(TypedDict, total=False):
    """Which bands of an image count."""

    bands: Annotated[Bands, band_list("image")]


class Compositing(TypedDict, total=False):
    """How many scenes become one image."""

    composite: Annotated[
        str | None,
        Option("Merge the inputs as scenes. RULE is median, percentiles, month, quarter, or days as in 16d.", "RULE"),
    ]
    dates: Annotated[object, Option("Merge only the scenes from FROM to TO, both included.", "FROM/TO")]


class StudyArea(TypedDict, total=False):
    """The ground that an image is to cover, and what is stacked on it. `with_` is --with on the command line."""

    area: Annotated[Path | None, input_file("Crop the image to these polygons, and mask what lies outside them.")]
    like: Annotated[Path | None, input_file("Work on the grid of this raster.")]
    with_: Annotated[
        Path | Sequence[Path], input_file("Add this raster, in any CRS, as further bands.", is_repeatable=True)
    ]


class ImageOptions(BandChoice, Compositing, StudyArea, ProductChoice, Extent, Limits, total=False):
    """How an image is read."""


class ZeroChoice(TypedDict, total=False):
    """What 0 means in a map."""

    zero: Annotated[
        Literal["unclassified", "class"] | None,
        Option("Say what 0 means in another program's map. Default: a class, unless its legend says otherwise."),
    ]


class MapOptions(ZeroChoice, Extent, Limits, total=False):
    """How a map is read."""


class SiteOptions(TypedDict, total=False):
    """How sites or zones are read."""

    field: Annotated[str | None, Option("The attribute that holds the class or zone, where there is a choice.", "NAME")]
    layer: Annotated[str | None, Option("The layer that holds the sites, where there is a choice.", "NAME")]
    sites_crs: Annotated[object, Option("The CRS of the polygons or points, such as EPSG:4326.", "CRS")]
    background: Annotated[Values, Option("The values of a label raster that mean no site.", "VALUE,...|none")]


class FormatOptions(TypedDict, total=False):
    """How an image is written."""

    format: Annotated[Format | None, Option("The format of OUT. Default: by its extension, else GTiff.")]
    co: Annotated[
        Mapping[str, Any] | None, Option("Pass this creation option to GDAL.", "KEY=VALUE", is_repeatable=True)
    ]


class Overwriting(TypedDict, total=False):
    """Whether outputs may be replaced."""

    overwrite: Annotated[bool, Option("Replace outputs that exist.")]


class RunOptions(Overwriting, total=False):
    """What every command's function takes. The command line spells the last two as --print, --json and --csv."""

    report_file: Annotated[Path | None, output_file("Write the report to this file too.")]
    report_style: Annotated[Style, Option("The form of that file.")]
