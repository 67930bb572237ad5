"""The classifiers' commands. Their own options come from their methods' classes."""

import isoclass
from isoclass.cli.classifier_options import Classifying, Clustering, ClusteringFromMeans, SavingSupervision, Supervision
from isoclass.cli.classify import run_classifier
from isoclass.cli.command import Member, TypedCommand
from isoclass.cli.options import file
from isoclass.methods.shared.base import Method

EXAMPLES = {
    "Evolve": "evolve scene.tif classes.tif MINMAXCL=5,15",
    "Fuzzy": "fuzzy scene.tif classes.tif --classes 6 --membership shares.tif",
    "Harmonic": "harmonic scene.tif classes.tif --classes 12",
    "Hindu": "hindu IN='tm.tif(1,1,512,512)' OUT=classes.tif MINMAXCL=10,20 PRINT=report.txt",
    "IsoData": "isodata scene.tif classes.tif MINMAXCL=10,20",
    "KMeans": "kmeans B[1-7].TIF classes.tif --classes 12",
    "MaxLik": "maxlik scenes/*.tif maps/ --each --signatures covers.json",
    "MinDist": "mindist scene.tif classes.tif --training sites.gpkg",
    "Mixture": "mixture scene.tif covers.tif --training sites.gpkg",
    "NGClus": "ngclus scene.tif classes.tif --bands 3,4,5 NLEVBIN=6",
    "Parallelepiped": "parallelepiped scene.tif classes.tif --training sites.gpkg --stdev 2",
    "RGB": "rgb scene.tif classes.tif --bands 4,3,2 --min-size 0.5%",
    "Sequential": "sequential scene.tif classes.tif --classes 12 --radius 15",
    "Statistical": "statistical scene.tif classes.tif --classes 12 --stdev-range 0,4",
    "Threshold": "threshold scene.tif water.tif --bands 5",
}
SIDE_OUTPUTS = {
    "confidence": "Write each pixel's confidence as a float32 image.",
    "membership": "Write a float32 band per class; they sum to 1.",
}


def classifier(name: str) -> TypedCommand:
    (title,) = (each for each in EXAMPLES if each.lower() == name)
    kind: type[Method] = getattr(isoclass, title)
    role = Supervision if kind.is_supervised else ClusteringFromMeans if kind.takes_signatures else Clustering
    members = [
        Member("method", kind),
        Member("role", SavingSupervision if name == "mixture" else role),
        Member("shared", Classifying),
    ]
    if kind.side_output:
        members.append(Member("layers", str | None, file(SIDE_OUTPUTS[kind.side_output], flag=f"--{kind.side_output}")))
    return TypedCommand(name, kind.__doc__, EXAMPLES[title], run_classifier, members, {"priors": _priors})


def _priors(text: str) -> object:
    from isoclass.io.tables.priors import read_priors

    return text.lower() if text.lower() in ("auto", "equal", "sample") else read_priors(text)
