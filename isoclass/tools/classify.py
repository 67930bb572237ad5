"""The one path of every classifier from file to file: check the outputs, fit, label, and publish."""

from collections.abc import Sequence
from dataclasses import replace

from isoclass.imagery.cover import is_all_cloud, is_wholly_masked
from isoclass.imagery.opening import open_source
from isoclass.imagery.source import Source
from isoclass.io.request import ImageRequest, RasterTarget, SitesRequest
from isoclass.io.signatures.saved_model import SavedModel
from isoclass.methods.shared.base import Method
from isoclass.models.examples import Examples
from isoclass.models.model import MapFiles, Model, write_model
from isoclass.models.rules import NothingRule
from isoclass.reports.classification import Classification
from isoclass.runtime import journal
from isoclass.stats.signatures import Signatures
from isoclass.tools.run import Run


def classify(
    method: Method,
    request: ImageRequest,
    out: RasterTarget,
    run: Run,
    *,
    training: Sequence[SitesRequest],
    signatures: str | None,
    exclude: Sequence[str],
    by_position: bool,
    save_signatures: str | None,
    layers: str | None,
    in_series: bool,
) -> Classification:
    """Fit a method to an image, and write its map."""
    examples = Examples.read(signatures, exclude, by_position)
    with open_source(request, run.resources, examples.stored_bands) as source:
        examples = examples.with_sites(training, source)
        image_files = source.files()
        run.begin([*image_files, *examples.files(), *method.files()])
        files = MapFiles.claim(run.outputs, out, layers, run.resume)
        model_file = run.claim_side(save_signatures)
        run.resources.blocks.check_inputs(image_files)

        if in_series and is_wholly_masked(source):
            report = _empty_model(method, source, examples).write_map(source, files, in_series)
            run.publish(files.image)
            return report

        model = method.fit_examples(source, examples)
        report = model.write_map(source, files, in_series)
        if model_file:
            write_model(_with_populations(model, report), model_file)
        run.publish(model_file, files.layers, files.image)
        return report


def _empty_model(method: Method, source: Source, examples: Examples) -> Model:
    """Make the model for a wholly masked image. It keeps any saved classes, so that the maps of a series agree."""
    cause = "cloud" if is_all_cloud(source) else "masked"
    journal.note(f"all of {source.name} is {cause}, so its map is all nodata")
    model = Model(Signatures(source.bands, ()), NothingRule(), "No pixel is left to classify.")
    if examples.saved and method.is_supervised:
        model = replace(model, signatures=examples.saved.signatures, kind=examples.saved.kind)
    return replace(method.completed(model, source), origin=examples.origin)


def _with_populations(model: Model, report: Classification) -> SavedModel:
    """Return the model to save, in which clusters have their counts of pixels in the whole map.

    Those counts weigh the clusters when they are later merged.
    """
    saved = model.saved
    if model.is_supervised:
        return saved
    members = [
        replace(member, population=row.population)
        for member, row in zip(saved.signatures.members, report.coverage.classes)
    ]
    return saved.with_signatures(saved.signatures.with_members(members))
