from typing import Any

from isoclass.cli import options, values


@options.command("maxlik scenes/*.tif maps/ --each --signatures covers.json")
@options.option(
    "--priors",
    metavar="equal|sample|FILE",
    default="equal",
    help="Equal, as the training counts, or from a table of class and prior.",
)
@options.option(
    "--reject",
    parse=values.number(0, 1, "[)"),
    metavar="P",
    default="0",
    help="Leave a pixel unclassified if its chi-square tail probability is under P.",
)
@options.file("--confidence", "layers", help="Write that probability as a float32 image.")
@options.option(
    "--shrink",
    parse=values.number(0, 1),
    metavar="X",
    help="Mix in this share of the pooled covariance. Default: none, unless a covariance is unsound.",
)
@options.supervised
def maxlik(**given: Any) -> None:
    """Give each pixel its most likely Gaussian class."""
    from isoclass.cli.classify import run_classifier
    from isoclass.methods import maxlik as method

    if given["priors"].lower() in ("equal", "sample"):
        given["priors"] = given["priors"].lower()
    else:
        from isoclass.io.tables.priors import Priors

        given |= {"priors": Priors(given["priors"]), "other_inputs": [given["priors"]]}
    run_classifier(method, given)
