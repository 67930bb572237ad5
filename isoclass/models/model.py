"""What every method gives: classes, and the rule that labels pixels with them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import field, replace
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np

from isoclass.bands.info import BandInfo, conversion
from isoclass.bands.matching import StoredBands
from isoclass.blocks import Rule
from isoclass.declarations import checks_parameters
from isoclass.errors import NoValidPixel, UsageError
from isoclass.imagery.source import Source
from isoclass.io.arguments import optional_path, raster_target
from isoclass.io.publish import Outputs
from isoclass.io.raster.formats import claim_raster
from isoclass.io.raster.lineage import Lineage
from isoclass.io.raster.stored_legend import legend_tags
from isoclass.io.raster.writer import Content
from isoclass.io.request import RasterTarget
from isoclass.io.signatures.saved_model import Kind, MethodPart, SavedModel
from isoclass.io.staging import StagedOutput
from isoclass.legend.classes import MapClass
from isoclass.limits import NODATA
from isoclass.maps.class_image import ClassImage, Counts, Destination, collect_class_image, write_class_image
from isoclass.maps.pixel_area import PixelArea
from isoclass.models import remarks
from isoclass.models.compatibility import units_for
from isoclass.models.opening import using
from isoclass.models.rules import ConvertingRule, NothingRule
from isoclass.options import ByPosition, FormatOptions, Out, Overwriting, output_file
from isoclass.parameters import Path
from isoclass.records import record
from isoclass.reports.areas import Coverage
from isoclass.reports.classification import Classification
from isoclass.reports.inputs import Inputs
from isoclass.runtime import journal
from isoclass.stats.fingerprints import fingerprints_of
from isoclass.stats.separability import from_most_similar
from isoclass.stats.signatures import Signatures

if TYPE_CHECKING:
    from isoclass.sites.training import TrainingAccount


class _WritingOptions(FormatOptions, Overwriting, total=False):
    pass


@record
class MapFiles:
    """The staged files that a model labels an image into."""

    target: RasterTarget
    image: StagedOutput
    layers: StagedOutput | None = None

    @classmethod
    def claim(cls, outputs: Outputs, target: RasterTarget, layers: str | None, resume: bool = False) -> "MapFiles":
        """Check that the files may be written. With `resume`, that of the layers may be replaced."""
        image = claim_raster(outputs, target)
        if layers is None:
            return cls(target, image)
        return cls(target, image, claim_raster(outputs, RasterTarget(layers), replace=resume))


def write_model(saved: SavedModel, staged: StagedOutput) -> None:
    """Write a model into a staged file, in the format that the file's name asks for."""
    from isoclass.io.signatures.files import dump_model

    staged.write(dump_model(saved, staged.target))


@record
class Model:
    """A fitted method. `signatures` and `rule` are in the stored numbers of the image that it was fitted to."""

    signatures: Signatures
    rule: Rule
    outcome: str  # what the method did, and why it stopped
    parameters: dict[str, Any] = field(default_factory=dict)  # as used; a method gives those that it derived
    history: Sequence[Mapping[str, float]] = ()
    densities: Sequence[float] | None = None  # of histogram methods: each class's density over the average
    layer_names: Sequence[str] = ()  # the bands of the side output that the rule can give
    findings: Mapping[str, Any] = field(default_factory=dict)  # more for the JSON report
    account: "TrainingAccount | None" = None
    kind: Kind = "classes"
    part: MethodPart | None = None  # what only its method can read, in physical units

    # `Method` fills in the rest.
    command: str = ""
    is_supervised: bool = False
    physical_bands: tuple[BandInfo, ...] = ()
    origin: Mapping[str, Any] = field(default_factory=dict)  # the sites or the saved model that it was fitted from
    if_class_is_empty: str = ""  # the remedy
    files: tuple[str, ...] = ()  # its inputs, which no output may replace
    messages: tuple[journal.Message, ...] = ()

    def __repr__(self) -> str:
        return f"<{self.command} model: {len(self.signatures)} classes in {len(self.signatures.bands)} bands>"

    @property
    def classes(self) -> list[MapClass]:
        """The classes, each with an `id`, a `name` and a `colour`."""
        return self.signatures.classes

    @property
    def centroids(self) -> np.ndarray:
        """The means of the classes as (classes, bands), in physical units."""
        return self.physical_signatures.means

    @property
    def physical_signatures(self) -> Signatures:
        """The signatures in the units that reports and files use."""
        return self.signatures.in_units_of(self.physical_bands)

    @property
    def saved(self) -> SavedModel:
        """What a file holds of the model."""
        return SavedModel(self.kind, self.physical_signatures, self.part)

    def predict(self, pixels: Any, *, by_position: bool = False) -> Any:
        """Return the classes as BYTE (rows, columns), with 0 for unclassified and 255 for nodata.

        For an xarray object they are a DataArray on its grid, which carries the names of the classes.
        """
        with self._using(pixels, by_position) as source:
            image = self._collect(source, self.rule)
            tags = legend_tags(self.classes) | self._lineage(source).map_tags()
            return source.returned(image.labels, tags | {"_FillValue": NODATA})

    def predict_proba(self, pixels: Any, *, by_position: bool = False) -> Any:
        """Return each class's probability as float32 (classes, rows, columns), with NaN for nodata."""
        rule = self.rule.with_probabilities()
        if rule is None:
            raise UsageError(
                f"this {self.command} model has no probabilities; use Mixture, MaxLik or Fuzzy, "
                "or cluster with `assign=maxlik`"
            )
        with self._using(pixels, by_position) as source:
            image = self._collect(source, rule, layer_count=len(self.classes))
            titles = [map_class.title for map_class in self.classes]
            return source.returned(image.layers, {"_FillValue": np.nan}, titles)

    @checks_parameters
    def classify(
        self,
        scene: Any,
        out: Out,
        *,
        by_position: ByPosition = False,
        layers: Annotated[Path | None, output_file("Write the confidence or the memberships here.")] = None,
        **options: Unpack[_WritingOptions],
    ) -> Classification:
        """Write the class image, and any confidence or memberships as `layers`, and return the report."""
        if layers and not self.layer_names:
            raise UsageError(f"{self.command} has no `layers` to write")
        with journal.recording() as messages, self._using(scene, by_position) as source:
            outputs = Outputs([*source.files(), *self.files], options.get("overwrite", False))
            try:
                files = MapFiles.claim(outputs, raster_target(out, options), optional_path(layers))
                report = self.write_map(source, files)
                outputs.publish(files.layers, files.image)
            finally:
                outputs.discard()
        written = tuple(staged.target for staged in (files.layers, files.image) if staged)
        all_messages = tuple(dict.fromkeys([*source.provenance.messages, *self.messages, *messages]))
        return replace(report, command=self.command, messages=all_messages, files=written)

    @checks_parameters
    def save(self, path: Out, *, overwrite: bool = False) -> None:
        """Write the model as a signature file, which `fit` and the commands take."""
        outputs = Outputs(self.files, overwrite)
        try:
            staged = outputs.claim(os.fspath(path))
            write_model(self.saved, staged)
            outputs.publish(staged)
        finally:
            outputs.discard()

    def write_map(self, source: Source, files: MapFiles, in_series: bool = False) -> Classification:
        """Label a source that has the model's bands into staged files, which the caller publishes."""
        grid = source.grid
        pixel_area = PixelArea(grid)
        content = Content(grid, self.command, self.parameters, classes=self.classes, lineage=self._lineage(source))
        image = Destination(files.image, files.target, content)
        layers = None
        if files.layers:
            layer_content = Content(grid, self.command, self.parameters, "float32", np.nan, self.layer_names)
            layers = Destination(files.layers, RasterTarget(files.layers.target), layer_content)

        if isinstance(self.rule, NothingRule):
            counts = write_class_image(source, self.rule, pixel_area, image, may_be_empty=True)
            return self._report(source, files, counts, pixel_area, None)

        counts = write_class_image(source, self._adapted(self.rule, source), pixel_area, image, layers)
        remarks.remark_on_nodata(source, counts)
        fitting_share = None
        if self.is_supervised:
            remarks.suggest_other_rules(source)
            remarks.remark_on_empty_classes(source, self.classes, counts, self.if_class_is_empty, in_series)
            fitting_share = remarks.fitting_share(source, self.signatures, counts)
        return self._report(source, files, counts, pixel_area, fitting_share)

    def _report(
        self, source: Source, files: MapFiles, counts: Counts, pixel_area: PixelArea, fitting_share: float | None
    ) -> Classification:
        physical = self.physical_signatures
        return Classification(
            inputs=Inputs.of(source, files.target.path),
            parameters={**self.parameters, **self.origin},
            outcome=self.outcome,
            coverage=Coverage.of(self.classes, counts.areas, pixel_area.method),
            centroids=physical.means,
            significance=self.densities or list(from_most_similar(physical)),
            significance_is_density=bool(self.densities),
            tallies=counts.tallies,
            sightings=counts.sightings,
            history=self.history,
            findings=self.findings,
            fitting_share=fitting_share,
            training=self.account,
        )

    @contextmanager
    def _using(self, pixels: Any, by_position: bool) -> Iterator[Source]:
        """Open an image in the model's bands, and refuse it if its values are plainly in other units."""
        with using(pixels, StoredBands("the model", self.signatures.bands, by_position)) as source:
            # Arithmetic on an array leaves the descriptions of its bands as they were. `_adapted` checks other bands.
            if source.bands == self.signatures.bands:
                with suppress(NoValidPixel):
                    units_for(source, "the model", self.signatures)
            yield source

    def _collect(self, source: Source, rule: Rule, layer_count: int = 0) -> ClassImage:
        """Label a source into memory, and warn as `write_map` does if few of its pixels fit a class."""
        with suppress(NoValidPixel):  # A tile of nodata has no units to check.
            rule = self._adapted(rule, source)
        image = collect_class_image(source, rule, PixelArea(source.grid), layer_count, may_be_empty=True)
        if self.is_supervised:
            remarks.fitting_share(source, self.signatures, image.counts)
        return image

    def _adapted(self, rule: Rule, source: Source) -> Rule:
        """Return a rule for an image that has the same bands, though perhaps in other units."""
        if source.bands == self.signatures.bands:
            return rule
        model_bands, source_bands = units_for(source, "the model", self.signatures)
        gains, biases = conversion(source_bands, model_bands)
        if (gains == 1).all() and not biases.any():
            return rule
        return ConvertingRule(rule, gains, biases)

    def _lineage(self, source: Source) -> Lineage:
        provenance = source.provenance
        return Lineage(
            is_clusters=self.kind == "clusters",
            training=self.signatures.training,
            products=provenance.product_names,
            dates=provenance.dates,
            fingerprints=fingerprints_of(self.signatures),
            composite=provenance.recipe,
        )
