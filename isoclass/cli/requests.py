"""Turn parsed options into the requests that the library takes."""

from collections.abc import Sequence
from typing import Any

import click

from isoclass.cli import values
from isoclass.cli.classic import NAMED, ORDER
from isoclass.errors import UsageError
from isoclass.io.request import Input, MaskRequest, RasterTarget, SceneRequest, SitesRequest

Options = dict[str, Any]


def scene_request(options: Options, words: Sequence[str] | None = None) -> SceneRequest:
    words = options["inputs"] if words is None else words
    if not words:
        raise UsageError("name at least one input image, before any output; see --help")
    inputs, windows = zip(*map(_image, words))
    parts = (set(windows) | {options.get("window")}) - {None}
    if len(parts) + bool(options.get("bbox")) > 1:
        raise UsageError("the part of the image is given in two ways; keep one of --window, --bbox and (SL,SS,NL,NS)")
    window = next(iter(parts), None)
    return SceneRequest(
        tuple(inputs), options.get("bands"), window, options.get("bbox"), _masks(options), options.get("nodata")
    )


def _masks(options: Options) -> tuple[MaskRequest, ...]:
    """Values and bits that are given between masks go with the one before them; otherwise with all."""
    paths, rules = options.get("mask", ()), {key: options.get(f"mask_{key}", ()) for key in ("values", "bits")}
    if not any(rules.values()):
        owners: list[tuple[str, int]] = []
    elif not paths:
        raise UsageError("--mask-values and --mask-bits need a --mask; add one")
    else:
        order = [word for word in click.get_current_context().meta[ORDER] if word.startswith("--mask")]
        owners = [(word[7:], order[:at].count("--mask") - 1) for at, word in enumerate(order) if word != "--mask"]
    is_shared = {owner for _, owner in owners} <= {-1, len(paths) - 1}
    masks = []
    for place, word in enumerate(paths):
        item, window = _image(word)
        if window or len(item.bands or ()) > 1:
            raise UsageError(f"{word}: a mask is one band of a whole file; write it as FILE(:8)")
        own = {
            key: tuple(
                number
                for numbers, owner in zip(lists, (owner for kind, owner in owners if kind == key))
                for number in numbers
                if is_shared or max(owner, 0) == place
            )
            for key, lists in rules.items()
        }
        masks.append(MaskRequest(item.path, own["values"], own["bits"], item.bands[0] if item.bands else None))
    return tuple(masks)


def _image(word: str) -> tuple[Input, tuple[int, ...] | None]:
    try:
        return values.image(word)
    except ValueError as error:
        raise UsageError(f"{word}: {error}") from None


def sites_request(options: Options, name: str) -> SitesRequest | None:
    if options.get(name) is None:
        if options.get("field") or options.get("layer") or options.get("sites_crs"):
            raise UsageError(f"--field, --layer and --sites-crs go with --{name}; drop them, or add it")
        return None
    return required_sites(options, name)


def required_sites(options: Options, name: str) -> SitesRequest:
    return SitesRequest(options[name], options["field"], options["layer"], options["sites_crs"])


def raster_target(options: Options) -> RasterTarget:
    is_named = "OUT" in click.get_current_context().meta.get(NAMED, ())
    return RasterTarget(options["out"], options.get("format"), options.get("co", ()), by_position=not is_named)


def exactly_one(options: Options, first: str, second: str) -> None:
    if (options[first] is None) == (options[second] is None):
        raise UsageError(f"give either --{first} or --{second}, and not both")


def parameters_from(options: Options, kind: Any) -> Any:
    """A frozen dataclass whose fields are named as the options are."""
    return kind(**{name: options[name] for name in kind.__dataclass_fields__})
