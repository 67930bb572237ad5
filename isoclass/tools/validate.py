"""Find which supervised method does best on training sites that it has not seen."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

import numpy as np

from isoclass.blocks import Block
from isoclass.errors import MethodError
from isoclass.imagery.opening import open_source
from isoclass.imagery.source import Source
from isoclass.io.request import ImageRequest, SitesRequest
from isoclass.legend.classes import MapClass
from isoclass.limits import ID_COUNT
from isoclass.methods.maxlik import MaxLik
from isoclass.methods.mindist import MinDist
from isoclass.methods.mixture.cross_validation import Fitter
from isoclass.methods.mixture.fitting import ADVISED_PIXELS
from isoclass.methods.mixture.folds import Folds
from isoclass.methods.parallelepiped import Parallelepiped
from isoclass.methods.shared.base import Supervised
from isoclass.reports.inputs import Inputs
from isoclass.reports.validation import ClassScore, MethodScore, ValidationReport
from isoclass.runtime import journal
from isoclass.sites.several_files import open_training
from isoclass.sites.site_sample import SiteSample, sample_sites
from isoclass.sites.training import train
from isoclass.stats.estimates import Z_95, accuracy_of, f1_scores
from isoclass.stats.moments import Moments
from isoclass.stats.signatures import Signature, Signatures
from isoclass.stats.site_accuracy import SiteTally, standard_error
from isoclass.tools.run import Run
from isoclass.tools.suspects import find_suspects

SAMPLE_SIZE = 6000  # training pixels
FOLD_COUNT = 5


def validate(
    request: ImageRequest, training: Sequence[SitesRequest], exclude: Sequence[str], run: Run
) -> ValidationReport:
    """Score each supervised method on sites left out in turn, and list the sites that look mislabelled."""
    with open_source(request, run.resources) as source:
        sites = open_training(training, source.grid)
        run.begin([*source.files(), *sites.files()])
        trained = train(source, sites, exclude, keep=True, advised=ADVISED_PIXELS)
        signatures = trained.signatures
        sample = sample_sites(source, sites, trained.members, signatures.counts, SAMPLE_SIZE)
        folds = Folds(sample, source.extent.width, FOLD_COUNT)
        if len(signatures) < 2 or not folds.numbers:
            raise MethodError(f"{sites.path} has too few classes or sites to leave any out; draw more")
        _warn_of_single_sites(sample, signatures.classes)

        assessment = Fitter(source, sample, signatures).assess(folds)
        tallies = {"mixture": assessment.tally, **_classic_tallies(source, sample, folds, signatures)}
        scores = [_score(name, tally, signatures.classes) for name, tally in tallies.items()]
        scores.sort(key=attrgetter("overall"), reverse=True)
        best, *others = scores
        return ValidationReport(
            inputs=Inputs.of(source),
            sites_name=sites.path,
            field=sites.field,
            training=trained.account,
            methods=scores,
            close_rivals=[other.name for other in others if not _leads_clearly(best, other, tallies)],
            matrix=_in_whole_pixels(tallies[best.name].matrix()),
            suspects=find_suspects(source, sites, sample, signatures.classes, assessment.probabilities),
        )


def _warn_of_single_sites(sample: SiteSample, classes: Sequence[MapClass]) -> None:
    for index, map_class in enumerate(classes):
        if sample.has_one_site(index):
            journal.warn(f"{map_class} has one site, which is left out in parts; that flatters it, so draw another")


def _classic_tallies(source: Source, sample: SiteSample, folds: Folds, signatures: Signatures) -> dict[str, SiteTally]:
    """Return how each classic method that can work with these sites labels them, by its name."""
    methods = {"maxlik": MaxLik(), "mindist": MinDist(), "parallelepiped": Parallelepiped()}
    tallies = {}
    for name, method in methods.items():
        try:
            predictions = _predict_left_out(method, source, sample, folds, signatures)
        except MethodError as error:
            journal.warn(f"{name} is left out: {error}")
        else:
            tallies[name] = folds.tally(predictions)
    return tallies


def _predict_left_out(
    method: Supervised, source: Source, sample: SiteSample, folds: Folds, signatures: Signatures
) -> np.ndarray:
    """Label each fold by a rule made from the other folds. Return the index of each pixel's predicted class."""
    class_count = len(signatures)
    index_of_id = np.full(ID_COUNT, class_count)  # Unclassified pixels come after the last class.
    index_of_id[signatures.ids] = np.arange(class_count)

    predictions = np.zeros(len(sample.members), np.intp)
    for fold in folds.numbers:
        is_left_out = folds.of_pixels == fold
        fold_signatures = _signatures_of_part(sample, ~is_left_out, signatures)
        with journal.recording(live=False):  # Remarks on a part of the sites would mislead.
            rule = method.apply(source, fold_signatures).rule
        pixels = np.ascontiguousarray(sample.pixels[is_left_out].T)
        all_valid = np.ones(pixels.shape[1], bool)
        labelled = rule.label(Block(pixels, all_valid), with_layers=False)
        predictions[is_left_out] = index_of_id[labelled.labels]
    return predictions


def _signatures_of_part(sample: SiteSample, is_used: np.ndarray, signatures: Signatures) -> Signatures:
    """Return signatures of the same classes, computed from some of the sample's pixels."""
    members = []
    for index, map_class in enumerate(signatures.classes):
        pixels = sample.pixels[is_used & (sample.members == index)]
        members.append(Signature.of(map_class, Moments.of(pixels.T)))
    return signatures.with_members(members)


def _score(name: str, tally: SiteTally, classes: Sequence[MapClass]) -> MethodScore:
    """Return a method's accuracies, overall and by class."""
    matrix = tally.matrix()
    accuracy = accuracy_of(matrix)
    f1 = f1_scores(matrix)
    class_scores = []
    for index, map_class in enumerate(classes):
        users = float(accuracy.users[index])
        producers = float(accuracy.producers[index])
        class_scores.append(ClassScore(map_class.id, map_class.name, users, producers, float(f1[index])))
    return MethodScore(name, float(accuracy.overall), float(f1.mean()), *tally.interval(), class_scores)


def _leads_clearly(best: MethodScore, other: MethodScore, tallies: Mapping[str, SiteTally]) -> bool:
    """Return whether one method's lead over another is more than the choice of sites could well explain."""
    leads = tallies[best.name].accuracies_without_each() - tallies[other.name].accuracies_without_each()
    return best.overall - other.overall > Z_95 * standard_error(leads)


def _in_whole_pixels(matrix: np.ndarray) -> np.ndarray:
    """Round a weighted matrix, and drop its row of unclassified pixels if there are none."""
    if not matrix[-1].any():
        matrix = matrix[:-1]
    return np.rint(matrix).astype(int)
