"""The public functions that work on images, apart from classifying them."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

from isoclass.declarations import checks_parameters
from isoclass.interface.performing import perform
from isoclass.io.arguments import (
    as_words,
    image_request,
    optional_path,
    raster_target,
    sites_request,
    training_requests,
)
from isoclass.limits import SAMPLE
from isoclass.methods.shared.base import ClusterRange, Sample, Seed, Standardize
from isoclass.options import (
    ByPosition,
    Exclude,
    FormatOptions,
    Image,
    ImageOptions,
    Out,
    RunOptions,
    SiteOptions,
    Training,
    input_file,
    output_file,
)
from isoclass.parameters import Amount, Option, Path

if TYPE_CHECKING:
    from isoclass.reports.class_counts import ClassCounts
    from isoclass.reports.components import PrincipalComponents
    from isoclass.reports.grown_sites import GrownSites
    from isoclass.reports.signatures import TrainedSignatures
    from isoclass.reports.stretch import Stretch
    from isoclass.reports.validation import ValidationReport


class _Reading(ImageOptions, RunOptions, total=False):
    """The shared options of a function that reads an image."""


class _WithSites(SiteOptions, _Reading, total=False):
    """The shared options of a function that reads an image and sites."""


class _Writing(FormatOptions, _Reading, total=False):
    """The shared options of a function that reads an image and writes one."""


class _WritingWithSites(FormatOptions, _WithSites, total=False):
    """The shared options of a function that reads an image and sites, and writes an image."""


@checks_parameters
def validate(
    image: Image, *, training: Training, exclude: Exclude = (), **options: Unpack[_WithSites]
) -> "ValidationReport":
    """Compare the supervised rules on your sites, and find mislabelled ones."""
    from isoclass.tools.validate import validate

    request = image_request(image, options)
    sites = training_requests(training, options)
    return perform("validate", options, partial(validate, request, sites, as_words(exclude)))


@checks_parameters
def train(
    image: Image, out: Out, *, training: Training, exclude: Exclude = (), **options: Unpack[_WithSites]
) -> "TrainedSignatures":
    """Compute signatures from training sites."""
    from isoclass.tools.train import train

    request = image_request(image, options)
    sites = training_requests(training, options)
    return perform("train", options, partial(train, request, sites, as_words(exclude), raster_target(out, options)))


@checks_parameters
def grow(
    image: Image,
    out: Out,
    *,
    seeds: Annotated[Any, input_file("The points to grow from: a vector file, or a table of x, y and class.")],
    max_distance: Annotated[
        float | None,
        Option(
            "The largest Euclidean distance from the seed's values. Default: from the pixels around each seed.", "X", 0
        ),
    ] = None,
    max_size: Annotated[int, Option("The most pixels that grow from a seed.", "N", 1)] = 250,
    neighbours: Annotated[Literal[4, 8], Option("Pixels connect by their 4 sides, or by their corners too.")] = 4,
    exclude: Exclude = (),
    **options: Unpack[_WritingWithSites],
) -> "GrownSites":
    """Grow training sites from seed points."""
    from isoclass.sites.region import GrowthLimits
    from isoclass.tools.grow import grow

    request = image_request(image, options)
    sites = sites_request("seeds", seeds, options)
    limits = GrowthLimits(max_distance, max_size, neighbours)
    tool = partial(grow, request, sites, as_words(exclude), raster_target(out, options), limits)
    return perform("grow", options, tool)


@checks_parameters
def scale(
    image: Image,
    out: Out,
    *,
    percentiles: Annotated[
        tuple[float, float], Option("The percentiles of each band that become 1 and 255.", "LOW,HIGH", 0, 100)
    ] = (0.1, 99.9),
    **options: Unpack[_Writing],
) -> "Stretch":
    """Stretch an image of any type to BYTE."""
    from isoclass.tools.scale import scale

    request = image_request(image, options)
    return perform("scale", options, partial(scale, request, raster_target(out, options), percentiles))


@checks_parameters
def pca(
    image: Image,
    out: Out,
    *,
    components: Annotated[
        Amount | None,
        Option(
            "How many components to write, or the share of the variance that they must hold. Default: all.", "N|P%", 1
        ),
    ] = None,
    standardize: Standardize = False,
    sample: Sample = SAMPLE,
    save_transform: Annotated[Path | None, output_file("Save the components, to apply them to other scenes.")] = None,
    transform: Annotated[Path | None, input_file("Apply these saved components, and fit none.")] = None,
    by_position: ByPosition = False,
    **options: Unpack[_Writing],
) -> "PrincipalComponents":
    """Reduce an image to its principal components."""
    from isoclass.tools.pca import pca

    request = image_request(image, options)
    tool = partial(
        pca,
        request,
        raster_target(out, options),
        components=components,
        standardize=standardize,
        sample=sample,
        transform=optional_path(transform),
        save_transform=optional_path(save_transform),
        by_position=by_position,
    )
    return perform("pca", options, tool)


@checks_parameters
def nclasses(
    image: Image,
    *,
    minmaxcl: ClusterRange = (2, 20),
    method: Annotated[Literal["kmeans", "harmonic", "fuzzy"], Option("The clusterer to run at each count.")] = "kmeans",
    plot: Annotated[Path | None, output_file("Draw the indices against the count, as a PNG or an SVG.")] = None,
    sample: Sample = SAMPLE,
    seed: Seed = 0,
    standardize: Standardize = False,
    **options: Unpack[_Reading],
) -> "ClassCounts":
    """Estimate how many clusters an image holds."""
    from isoclass.tools.nclasses import nclasses

    request = image_request(image, options)
    tool = partial(
        nclasses,
        request,
        minmaxcl=minmaxcl,
        method=method,
        standardize=standardize,
        sample=sample,
        seed=seed,
        plot=optional_path(plot),
    )
    return perform("nclasses", options, tool)
