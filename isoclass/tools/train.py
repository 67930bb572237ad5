"""Compute signatures from training sites, and save them for later."""

from collections.abc import Sequence

from isoclass.imagery.opening import open_source
from isoclass.io.request import ImageRequest, RasterTarget, SitesRequest
from isoclass.io.signatures.files import dump_model
from isoclass.io.signatures.saved_model import SavedModel
from isoclass.models.colours import with_natural_colours
from isoclass.reports.inputs import Inputs
from isoclass.reports.signatures import TrainedSignatures
from isoclass.sites import training
from isoclass.sites.several_files import open_training
from isoclass.stats.separability import from_most_similar
from isoclass.tools.run import Run


def train(
    request: ImageRequest, sites_requests: Sequence[SitesRequest], exclude: Sequence[str], out: RasterTarget, run: Run
) -> TrainedSignatures:
    """Save the statistics of each class's pixels under the sites, in physical units."""
    with open_source(request, run.resources) as source:
        sites = open_training(sites_requests, source.grid)
        run.begin([*source.files(), *sites.files()])
        staged = run.claim(out.path)

        trained = training.train(source, sites, exclude)
        signatures = trained.signatures.in_units_of(source.physical_bands)
        signatures = with_natural_colours(signatures)
        staged.write(dump_model(SavedModel("classes", signatures), out.path))
        report = TrainedSignatures(
            inputs=Inputs.of(source, out.path),
            sites_path=sites.path,
            field=sites.field,
            training=trained.account,
            signatures=signatures,
            significance=from_most_similar(signatures),
        )
        run.publish(staged)
        return report
