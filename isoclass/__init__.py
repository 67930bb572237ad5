"""The classic remote-sensing classifiers. See isoclass-python(1).

The folders are the layers, and imports point down:

    cli        The command line: it parses, calls a public function, and prints.
    interface  The public functions, one for each command. They declare and check the parameters.
    tools      The work of each public function, from its files to its report.
    methods    The classifiers. Each fits a model.
    models     What is fitted: classes, and the rule that labels pixels with them.
    reports    Results, and their text, JSON, CSV and pictures.
    maps       Class images, read and written.
    sites      Training sites, reference data and zones.
    imagery    Sources of pixels: files, products and arrays, with their fill and masks.
    io         The formats of files.
    stats      Arithmetic on arrays.
    legend     The names and colours of classes.
    bands      The names and units of bands.
    kernels    The compiled loops.
    runtime    Messages, signals, threads, Dask, and all that differs between operating systems.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from isoclass.errors import IsoclassError, IsoclassWarning
from isoclass.version import __version__

if TYPE_CHECKING:
    from isoclass.imagery.source import Source as Source
    from isoclass.interface.classifying import classify as classify
    from isoclass.interface.classifying import open as open
    from isoclass.interface.composites import composite as composite
    from isoclass.interface.images import grow as grow
    from isoclass.interface.images import nclasses as nclasses
    from isoclass.interface.images import pca as pca
    from isoclass.interface.images import scale as scale
    from isoclass.interface.images import train as train
    from isoclass.interface.images import validate as validate
    from isoclass.interface.maps import accuracy as accuracy
    from isoclass.interface.maps import area as area
    from isoclass.interface.maps import change as change
    from isoclass.interface.maps import majority as majority
    from isoclass.interface.maps import recode as recode
    from isoclass.interface.maps import sample as sample
    from isoclass.interface.pictures import plot as plot
    from isoclass.interface.saved import dendrogram as dendrogram
    from isoclass.interface.saved import separability as separability
    from isoclass.interface.saved import signatures as signatures
    from isoclass.methods.hindu.method import Hindu as Hindu
    from isoclass.methods.historical.evolve.method import Evolve as Evolve
    from isoclass.methods.historical.fuzzy import Fuzzy as Fuzzy
    from isoclass.methods.historical.harmonic import Harmonic as Harmonic
    from isoclass.methods.historical.ngclus.method import NGClus as NGClus
    from isoclass.methods.historical.rgb.method import RGB as RGB
    from isoclass.methods.historical.sequential import Sequential as Sequential
    from isoclass.methods.historical.statistical.method import Statistical as Statistical
    from isoclass.methods.historical.threshold.method import Threshold as Threshold
    from isoclass.methods.isodata.method import IsoData as IsoData
    from isoclass.methods.kmeans import KMeans as KMeans
    from isoclass.methods.maxlik import MaxLik as MaxLik
    from isoclass.methods.mindist import MinDist as MinDist
    from isoclass.methods.mixture.method import Mixture as Mixture
    from isoclass.methods.parallelepiped import Parallelepiped as Parallelepiped
    from isoclass.models.model import Model as Model
    from isoclass.options import Mask as Mask
    from isoclass.reports.report import Report as Report

_HOMES = {
    "Evolve": "methods.historical.evolve.method",
    "Fuzzy": "methods.historical.fuzzy",
    "Harmonic": "methods.historical.harmonic",
    "Hindu": "methods.hindu.method",
    "IsoData": "methods.isodata.method",
    "KMeans": "methods.kmeans",
    "Mask": "options",
    "MaxLik": "methods.maxlik",
    "MinDist": "methods.mindist",
    "Mixture": "methods.mixture.method",
    "Model": "models.model",
    "NGClus": "methods.historical.ngclus.method",
    "Parallelepiped": "methods.parallelepiped",
    "RGB": "methods.historical.rgb.method",
    "Report": "reports.report",
    "Sequential": "methods.historical.sequential",
    "Source": "imagery.source",
    "Statistical": "methods.historical.statistical.method",
    "Threshold": "methods.historical.threshold.method",
    "accuracy": "interface.maps",
    "area": "interface.maps",
    "change": "interface.maps",
    "classify": "interface.classifying",
    "composite": "interface.composites",
    "dendrogram": "interface.saved",
    "grow": "interface.images",
    "majority": "interface.maps",
    "nclasses": "interface.images",
    "open": "interface.classifying",
    "pca": "interface.images",
    "plot": "interface.pictures",
    "recode": "interface.maps",
    "sample": "interface.maps",
    "scale": "interface.images",
    "separability": "interface.saved",
    "signatures": "interface.saved",
    "train": "interface.images",
    "validate": "interface.images",
}
__all__ = ["IsoclassError", "IsoclassWarning", "__version__", *_HOMES]


def __getattr__(name: str) -> object:
    """Load a public name at its first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'isoclass' has no attribute {name!r}")
    return getattr(import_module(f"isoclass.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
