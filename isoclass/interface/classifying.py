"""The public functions that open an image, and that classify one from file to file."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from isoclass.declarations import checks_parameters
from isoclass.errors import UsageError
from isoclass.interface.performing import perform
from isoclass.io.arguments import as_words, image_request, optional_path, optional_training_requests, raster_target
from isoclass.methods.shared.base import Method
from isoclass.options import (
    ByPosition,
    Cluster,
    Exclude,
    FormatOptions,
    Image,
    ImageOptions,
    Out,
    RunOptions,
    SavedSignatures,
    SiteOptions,
    Training,
    output_file,
)
from isoclass.parameters import Path

if TYPE_CHECKING:
    from isoclass.imagery.source import Source
    from isoclass.reports.classification import Classification


class _ClassifyOptions(SiteOptions, ImageOptions, FormatOptions, Cluster, RunOptions, total=False):
    """The shared options that `classify` takes."""


@checks_parameters
def open(*inputs: Any, **options: Unpack[ImageOptions]) -> "Source":
    """Open an image, a product, several of them as one stack, an array or an xarray object. Use it in a with block."""
    from isoclass.models.opening import open_for_program

    return open_for_program(image_request(inputs, options), options)


@checks_parameters
def classify(
    method: Method,
    image: Image,
    out: Out,
    *,
    training: Training = None,
    signatures: SavedSignatures = None,
    exclude: Exclude = (),
    by_position: ByPosition = False,
    save_signatures: Annotated[Path | None, output_file("Save the model, to apply it to other scenes.")] = None,
    layers: Annotated[Path | None, output_file("Write the method's confidence or memberships.")] = None,
    in_series: bool = False,
    resume: bool = False,
    **options: Unpack[_ClassifyOptions],
) -> "Classification":
    """Fit a method and write its map, as its command does. Every output is checked before any work.

    With `in_series`, the image is one of many: if it is wholly masked it gets a map of nodata, and it need not hold
    every class. With `resume`, the side outputs of an unfinished run may be replaced.
    """
    from isoclass.tools.classify import classify

    if not isinstance(method, Method):
        raise UsageError("give a method first, such as isoclass.KMeans(); a fitted model has a classify of its own")
    method.check_inputs(training is not None, signatures is not None)
    method.check_outputs(optional_path(save_signatures), optional_path(layers))
    request = image_request(image, options)
    sites = optional_training_requests(training, options)
    work = partial(
        classify,
        method,
        request,
        raster_target(out, options),
        training=sites,
        signatures=optional_path(signatures),
        exclude=as_words(exclude),
        by_position=by_position,
        save_signatures=optional_path(save_signatures),
        layers=optional_path(layers),
        in_series=in_series,
    )
    return perform(method.command, options, work, resume)
