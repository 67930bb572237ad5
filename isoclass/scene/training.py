"""Signatures from the pixels under training sites."""

import shlex
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from isoclass.errors import FileError, UsageError
from isoclass.io.raster.window import Window
from isoclass.io.request import SitesRequest
from isoclass.runtime import journal
from isoclass.runtime.parallel import FAR_AHEAD
from isoclass.scene.array import ArraySites
from isoclass.scene.patches import Sites
from isoclass.scene.source import Source
from isoclass.stats.legend import Label, MapClass, check_class_count, choose_class
from isoclass.stats.moments import Moments, merge_into, moments_by_group
from isoclass.stats.signatures import Signature, Signatures, as_weights

ADVISED_PIXELS_PER_BAND = 10


def sites_for(source: Source, given: SitesRequest | np.ndarray) -> Sites:
    if not isinstance(given, SitesRequest):
        return ArraySites(given, source.whole)
    if source.full_grid is None:
        raise UsageError("an array has no place on the ground; give `training` as an array, or use isoclass.open")
    from isoclass.scene.sites import open_sites

    return open_sites(given, source.full_grid)


def train(source: Source, sites: Sites, exclude: Sequence[str] = (), keep: bool = False) -> Signatures:
    return train_with_labels(source, sites, exclude, keep)[0]


def train_with_labels(
    source: Source, sites: Sites, exclude: Sequence[str], keep: bool, advised: int = 0
) -> tuple[Signatures, dict[Label, int]]:
    """And each label's place among the signatures."""
    moments: dict[Label, Moments] = {}
    seen: set[Label] = set()
    contested = 0
    for part, labels, left_out in source.map(partial(_gather, sites, keep), "Training", ahead=FAR_AHEAD):
        merge_into(moments, part)
        seen |= labels
        contested += left_out
        check_class_count(len(seen), sites.path)
        source.check_room_for(len(seen))
    if contested:
        journal.warn(f"{sites.path}: {contested} pixels lie in sites of two classes, and are left out")

    classes = sites.classes(seen, source.resources)
    classes = without_excluded(classes, exclude, sites.path)
    check_sizes(
        {each: moments[label].count if label in moments else 0 for label, each in classes.items()},
        source,
        sites.path,
        advised=advised,
    )
    members = [Signature.of(each, moments[label]) for label, each in classes.items()]
    signatures = Signatures(source.band_infos, (), as_weights(source.gains), sites.digest).with_members(members)
    return signatures, {label: signatures.classes.index(each) for label, each in classes.items()}


def without_excluded(classes: dict[Label, MapClass], exclude: Sequence[str], path: str) -> dict[Label, MapClass]:
    excluded = {choose_class(list(classes.values()), typed, path) for typed in exclude}
    return {label: each for label, each in classes.items() if each not in excluded}


def check_sizes(counts: Mapping[MapClass, int], source: Source, path: str, remedy: str = "", advised: int = 0) -> None:
    """No class may vanish, and a small one draws a warning."""
    if not any(counts.values()):
        raise FileError(f"{path} labels no valid pixel of {source.name}; check the sites, `mask` and `exclude`")
    if empty := [each for each, count in counts.items() if not count]:
        words = " ".join(f"`exclude={shlex.quote(each.name or str(each.id))}`" for each in empty)
        raise FileError(
            f"{path}: no valid pixel of {source.name} lies in {', '.join(map(str, empty))}; "
            f"draw other sites, or go without by {words}"
        )
    advised = advised or ADVISED_PIXELS_PER_BAND * len(source.band_infos)
    if small := [f"{each} has {count}" for each, count in counts.items() if count < advised]:
        journal.warn(f"{path}: {advised} training pixels a class are advised, but {', '.join(small)}{remedy}")


def _gather(sites: Sites, keep: bool, source: Source, window: Window) -> tuple[dict[Label, Moments], set[Label], int]:
    patch = sites.read(window)
    if patch is None or not len(patch.at):
        return {}, set(), patch.contested if patch else 0
    block = source.read(window, at=patch.at, keep=keep)
    by_code = moments_by_group(block.valid_pixels(), patch.codes[block.valid])
    return {patch.labels[code]: each for code, each in by_code.items()}, set(patch.labels.values()), patch.contested
