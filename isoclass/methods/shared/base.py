"""What the methods' classes share. Like them, it loads numpy only to fit, so that --help stays quick."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Unpack

from isoclass.declarations import checks_parameters
from isoclass.errors import UsageError
from isoclass.io.arguments import as_words, optional_path, optional_training_requests
from isoclass.limits import MAX_CLASSES, SAMPLE
from isoclass.options import ByPosition, Exclude, SavedSignatures, SiteOptions
from isoclass.parameters import Option, Parameters
from isoclass.runtime import journal

if TYPE_CHECKING:
    from isoclass.imagery.source import Source
    from isoclass.io.signatures.saved_model import SavedModel
    from isoclass.models.examples import Examples
    from isoclass.models.model import Model
    from isoclass.sites.patches import Sites
    from isoclass.stats.signatures import Signatures


ITERATIONS = 100  # of k-means and its kin
CHANGE = 0.2
CLASS_COUNT = (1, MAX_CLASSES)

Standardize = Annotated[bool, Option("Give every band the same spread, for bands in different units.")]
Sample = Annotated[int | Literal["all"], Option("The number of pixels to fit on, or all of them.", "N|all", 1)]
Seed = Annotated[int, Option("The seed of the random numbers.", "N", 0)]
Iterations = Annotated[int, Option("Stop after this many iterations.", "N", 1, 100_000)]
Change = Annotated[float, Option("Stop when under this share of the pixels change cluster.", "PERCENT", 0, 100)]
Start = Annotated[Literal["diagonal", "principal", "kmeans++"], Option("How the starting means are placed.")]
Restarts = Annotated[int, Option("The number of kmeans++ starts to try.", "N", 1, 1000)]
ClusterRange = Annotated[tuple[int, int], Option("The fewest and the most clusters.", "MIN,MAX", *CLASS_COUNT)]


@dataclass(frozen=True, kw_only=True)
class Method(Parameters, ABC):
    """A classifier with its parameters, which are checked as it is made."""

    is_supervised: ClassVar[bool] = True
    takes_signatures: ClassVar[bool] = True
    side_output: ClassVar[str] = ""  # what it can write beside the map, such as "confidence"
    if_class_is_empty: ClassVar[str] = "draw more sites, or see which class it resembles with isoclass validate"
    needs_own_format: ClassVar[bool] = False  # Other programs' signature files cannot hold its model.

    @property
    def command(self) -> str:
        """The name of its command."""
        return type(self).__name__.lower()

    @checks_parameters
    def fit(
        self,
        pixels: Any,
        training: Any = None,
        *,
        signatures: SavedSignatures = None,
        exclude: Exclude = (),
        by_position: ByPosition = False,
        **options: Unpack[SiteOptions],
    ) -> "Model":
        """Fit the method to an image: what isoclass.open returns, a path, an array or an xarray object.

        `training` is a file of sites, a GeoDataFrame, or an array or DataArray of labels.
        """
        from isoclass.models.examples import Examples
        from isoclass.models.opening import using

        self.check_inputs(training is not None, signatures is not None)
        sites = optional_training_requests(training, options)
        with journal.recording() as messages:
            examples = Examples.read(optional_path(signatures), as_words(exclude), by_position)
            with using(pixels, examples.stored_bands) as source:
                examples = examples.with_sites(sites, source)
                model = self.fit_examples(source, examples)
                files = (*source.files(), *examples.files(), *self.files())
        return replace(model, files=files, messages=tuple(messages))

    def fit_examples(self, source: "Source", examples: "Examples") -> "Model":
        """Fit the method to an open source, which has the bands of any saved model among the examples."""
        from isoclass.models.remarks import blaming_cloud

        with blaming_cloud(source):
            if examples.sites:
                model = self.fit_sites(source, examples.sites, examples.exclude)
                remedy = self.if_class_is_empty
            else:
                model = self.fit_source(source, examples.saved, examples.saved_path)
                remedy = "if that cover is there, it looks otherwise than in the signatures, so train on this image"
        return replace(model, origin=examples.origin, if_class_is_empty=remedy)

    def files(self) -> list[str]:
        """Return the files that its parameters came from."""
        return []

    def check_inputs(self, has_training: bool, has_signatures: bool) -> None:
        """Refuse sites or signatures that the method cannot use, and the lack of those that it needs."""
        if self.is_supervised and not has_training and not has_signatures:
            raise UsageError("the classes are not known; give sites by `training`, or a saved model by `signatures`")
        if self.is_supervised and has_training and has_signatures:
            raise UsageError("give either `training` or `signatures`, and not both")
        if (has_training and not self.is_supervised) or (has_signatures and not self.takes_signatures):
            raise UsageError(f"{type(self).__name__} finds its own classes; drop `training` and `signatures`")

    def check_outputs(self, save_signatures: str | None, layers: str | None) -> None:
        """Refuse side outputs that the method cannot give."""
        if layers and not self.side_output:
            raise UsageError(f"{self.command} has no `layers` to write")
        if self.needs_own_format and (save_signatures or "").lower().endswith((".gsg", ".sig")):
            raise UsageError(f"{save_signatures}: only our own format holds a {self.command}; end the name in .json")

    @abstractmethod
    def _fit(self, source: "Source", given: "Signatures | None") -> "Model":
        """Return the fitted model. `given` are trained or saved signatures, in the source's stored numbers."""

    def fit_sites(self, source: "Source", sites: "Sites", exclude: Sequence[str]) -> "Model":
        """Fit the method to training sites."""
        from isoclass.sites.training import train

        training = train(source.uncropped(), sites, exclude, keep=True)
        return self.completed(replace(self._fit(source, training.signatures), account=training.account), source)

    def fit_source(self, source: "Source", stored: "SavedModel | None" = None, path: str = "") -> "Model":
        """Fit the method to the image alone, or apply the `stored` model, which is from `path`."""
        from isoclass.models.compatibility import adapt

        if stored is None:
            return self.completed(self._fit(source, None), source)
        model = self._fit(source, adapt(source, path, stored.signatures).signatures)
        if stored.kind == "clusters":  # Labelling with them does not name them.
            model = replace(model, kind="clusters")
        return self.completed(model, source)

    def completed(self, model: "Model", source: "Source") -> "Model":
        """Return the model with what every method adds: natural colours, its parameters, its command and the bands."""
        from isoclass.models.colours import with_natural_colours

        if not self.is_supervised:
            model = replace(model, kind="clusters")
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(
            model,
            signatures=with_natural_colours(model.signatures),
            parameters=given | model.parameters,
            command=self.command,
            is_supervised=self.is_supervised,
            physical_bands=source.physical_bands,
        )


@dataclass(frozen=True, kw_only=True)
class Supervised(Method):
    """A method that is given its classes."""

    @abstractmethod
    def apply(self, source: "Source", signatures: "Signatures") -> "Model":
        """Return the model that labels pixels with these classes."""

    def _fit(self, source: "Source", given: "Signatures | None") -> "Model":
        assert given is not None
        return self.apply(source, given)


@dataclass(frozen=True, kw_only=True)
class WithPriors(Supervised):
    """A supervised method that weighs its classes by priors, and can tell its confidence."""

    side_output: ClassVar[str] = "confidence"

    priors: Any

    def files(self) -> list[str]:
        """Return the file of the priors, if they are from one."""
        from isoclass.stats.priors import PriorTable

        return [self.priors.path] if isinstance(self.priors, PriorTable) else []


def cell_widths(nlevbin: int | tuple[int, int, int]) -> tuple[int, int, int]:
    """Return the initial, the narrowest and the widest histogram cell. One value stands for all three."""
    if isinstance(nlevbin, int):
        return nlevbin, nlevbin, nlevbin
    initial, narrowest, widest = nlevbin
    if not narrowest <= initial <= widest:
        raise UsageError("`nlevbin` is initial,minimum,maximum, and needs minimum <= initial <= maximum")
    return initial, narrowest, widest


@dataclass(frozen=True, kw_only=True)
class Clusterer(Method):
    """A method that finds its own classes."""

    is_supervised: ClassVar[bool] = False
    takes_signatures: ClassVar[bool] = False

    standardize: Standardize = False
    assign: Annotated[
        Literal["mindist", "maxlik"] | None,
        Option("Label the pixels by the nearest cluster, or by the most likely. Default: as the method does."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class SampledClusterer(Clusterer):
    """A clusterer that is fitted to a sample of the pixels."""

    sample: Sample = SAMPLE


@dataclass(frozen=True, kw_only=True)
class LikeKMeans(SampledClusterer):
    """A clusterer that moves a given number of centres until they settle."""

    takes_signatures: ClassVar[bool] = True
    usual_classes: ClassVar[int] = 8

    classes: Annotated[int | None, Option(f"The number of classes. Default: {usual_classes}.", "N", *CLASS_COUNT)] = (
        None
    )
    iterations: Iterations = ITERATIONS
    change: Change = CHANGE
    init: Start = "kmeans++"
    restarts: Restarts = 4
    seed: Seed = 0
