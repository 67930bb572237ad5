"""Options that commands share, so that a name means one thing everywhere."""

from collections.abc import Callable
from typing import Any

import click

from isoclass import defaults
from isoclass.cli import values
from isoclass.cli.classic import CLASSIC_NAMES, ClassicCommand
from isoclass.io.request import FORMATS

Decorator = Callable[[Any], Any]


def option(*names: str, parse: values.Parser | None = None, help: str, **settings: Any) -> Decorator:
    """A click option whose help names its default and its classic spelling."""
    if parse:
        settings["type"] = values.Parsed(parse, settings["metavar"])
    if "default" in settings:
        help += f" Default: {settings['default']}."
    if classic := [
        name for name, spelling in CLASSIC_NAMES.items() if spelling in names and spelling != f"--{name.lower()}"
    ]:
        help += f" Classic name: {classic[0]}."
    return click.option(*names, help=help, **settings)


def choice(name: str, *choices: str, help: str, **settings: Any) -> Decorator:
    kind = click.Choice(choices, case_sensitive=False)
    return option(*name.split(), type=kind, metavar="|".join(choices), help=help, **settings)


def flag(*names: str, help: str) -> Decorator:
    return option(*names, is_flag=True, help=help)


def file(*names: str, help: str, **settings: Any) -> Decorator:
    return option(*names, type=click.Path(readable=False), metavar="FILE", help=help, **settings)


def argument(name: str, metavar: str, **settings: Any) -> Decorator:
    return click.argument(name, metavar=metavar, type=click.Path(readable=False), **settings)


def group(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def command(example: str) -> Decorator:
    return click.command(cls=ClassicCommand, epilog=f"\b\nExample:\n  isoclass {example}", no_args_is_help=True)


inputs = argument("inputs", "IN...", nargs=-1)
out = argument("out", "OUT")
class_map = argument("map", "MAP")

bands = option(
    "-b", "--bands", parse=values.bands, metavar="1,2,4-6", help="Bands of the stack, from 1 or by name, as in red,nir."
)
signature_bands = option(
    "-b", "--bands", parse=values.bands, metavar="1,2,4-6", help="Bands of the signatures, from 1 or by name."
)
extent = group(
    option(
        "--window", parse=values.window, metavar="COL,ROW,WIDTH,HEIGHT", help="Part of the image, in pixels from 0."
    ),
    option("--bbox", parse=values.bbox, metavar="W,S,E,N", help="Part of the image, in its own CRS."),
    file(
        "--mask",
        multiple=True,
        help="Work only inside polygons, where a raster is not 0, or where a quality layer is clear. Repeatable.",
    ),
    option(
        "--mask-values",
        parse=values.several(values.whole()),
        multiple=True,
        metavar="4,5,6",
        help="Keep only these mask values.",
    ),
    option(
        "--mask-bits",
        parse=values.several(values.whole(0, 31)),
        multiple=True,
        metavar="1,2,3",
        help="Drop pixels whose mask value has any of these bits set, counted from 0.",
    ),
    option(
        "--nodata",
        parse=values.nodata,
        metavar="VALUE,...|none",
        help="Override the nodata value of the inputs, and the search for fill.",
    ),
)
scene = group(bands, extent)
sites = group(
    option("--field", metavar="NAME", help="The attribute that holds the class, where there is a choice."),
    option("--layer", metavar="NAME", help="The layer that holds the sites, where there is a choice."),
    option("--sites-crs", metavar="CRS", help="The CRS of the polygons or points, such as EPSG:4326."),
)
by_position = flag("--by-position", help="Pair the bands with the saved ones as they stand, whatever their names.")
exclude = option("--exclude", multiple=True, metavar="CLASS", help="Leave out a class, by name or number. Repeatable.")
image_format = group(
    choice("-f --format", *FORMATS, help="The format of OUT. Default: by its extension, else GTiff."),
    option("--co", parse=values.pair, multiple=True, metavar="KEY=VALUE", help="A GDAL creation option. Repeatable."),
)
reporting = group(
    option(
        "--print",
        metavar="TERM|LP|FILE|--",
        default="TERM",
        help="Where the report goes: standard output, the lp spooler, a file, or nowhere.",
    ),
    flag("--json", help="The report as JSON."),
    flag("--csv", help="The report's table as CSV."),
    flag("--overwrite", help="Replace outputs that exist."),
    flag("-q", "--quiet", help="No progress and no notes; warnings and errors still show."),
    flag("--traceback", help="Show the Python traceback of an error, and what GDAL prints."),
)
running = group(
    option(
        "-j",
        "--threads",
        parse=values.whole(1, 1024),
        metavar="N",
        help="Threads to work in. Default: the cores that may be used.",
    ),
    option("--memory", parse=values.size, metavar="SIZE", default="1G", help="Memory for pixel data."),
    reporting,
)
batch = group(
    flag("--each", help="Classify each input on its own. OUT is a folder, or a pattern with {stem}."),
    file("--input-list", help="As --each, with a scene on each line of this file; - is standard input."),
    flag("--skip-existing", help="Pass over scenes whose OUT exists."),
    option("--scheduler", metavar="ADDRESS|FILE", help="Work on this Dask cluster."),
)
classifier = group(inputs, out, scene, image_format, batch, running)

standardize = flag("--standardize", help="Give every band the same spread, for stacks in unlike units.")
clusterer = group(
    standardize,
    choice("--assign", "mindist", "maxlik", help="The rule that labels the image. Default: the method's own."),
    file("--save-signatures", help="Save the clusters, to apply them to other scenes."),
    classifier,
)
sample = option(
    "--sample", parse=values.sample, metavar="N|all", default=str(defaults.SAMPLE), help="Pixels to fit on."
)
seed = option("--seed", parse=values.whole(0), metavar="N", default="0", help="Seed of the random numbers.")


def training(**settings: Any) -> Decorator:
    return file("--training", help="Training sites: a label raster, polygons or points.", **settings)


supervised = group(
    training(),
    file("--signatures", help="Saved signatures, in place of --training."),
    by_position,
    sites,
    exclude,
    classifier,
)


def classes(help: str, **settings: Any) -> Decorator:
    return option("--classes", parse=values.class_count, metavar="N", help=help, **settings)


def minmaxcl(help: str = "The fewest and the most clusters.", **settings: Any) -> Decorator:
    return option("--minmaxcl", parse=values.class_range, metavar="MIN,MAX", help=help, **settings)


def max_distance(help: str) -> Decorator:
    return option("--max-distance", parse=values.number(0), metavar="X", help=help)


def stdev(default: str) -> Decorator:
    help = f"Boxes reach N deviations from the mean. Default: {default}."
    return option("--stdev", parse=values.number(0, ends="(]"), metavar="N", help=help)


def min_size(help: str, **settings: Any) -> Decorator:
    return option("--min-size", parse=values.amount, metavar="N|P%", help=help, **settings)


def iterating(iterations: int, change: float, init: str) -> Decorator:
    return group(
        option(
            "--iterations",
            parse=values.whole(1, 100_000),
            metavar="N",
            default=str(iterations),
            help="The most iterations.",
        ),
        option(
            "--change",
            parse=values.number(0, 100),
            metavar="PERCENT",
            default=str(change),
            help="Stop when under this share of the pixels change cluster.",
        ),
        choice("--init", "diagonal", "principal", "kmeans++", default=init, help="How the starting means are placed."),
        file("--signatures", help="Start from the means of these signatures."),
        by_position,
    )


def like_kmeans(method: str) -> Decorator:
    return group(
        classes(f"The number of classes. Default: {defaults.CLASSES}."),
        iterating(defaults.ITERATIONS, defaults.CHANGE, "kmeans++"),
        option(
            "--restarts",
            parse=values.whole(1, 1000),
            metavar="N",
            default=str(defaults.RESTARTS[method]),
            help="Starts of kmeans++ to try.",
        ),
        sample,
        seed,
        clusterer,
    )
