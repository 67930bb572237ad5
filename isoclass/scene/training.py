"""Signatures from the pixels under training sites."""

import shlex
from collections.abc import Sequence
from functools import partial

from isoclass.errors import FileError
from isoclass.io.raster.grid import Window
from isoclass.runtime import journal
from isoclass.runtime.parallel import FAR_AHEAD
from isoclass.scene.scene import Scene
from isoclass.scene.sites import Sites
from isoclass.stats.legend import Label, check_class_count, choose_class
from isoclass.stats.moments import Moments, merge_into, moments_by_group
from isoclass.stats.signatures import Signature, Signatures

ADVISED_PIXELS_PER_BAND = 10


def train(scene: Scene, sites: Sites, exclude: Sequence[str] = (), keep: bool = False) -> Signatures:
    moments: dict[Label, Moments] = {}
    seen: set[Label] = set()
    contested = 0
    for part, labels, left_out in scene.map(partial(_gather, sites, keep), "Training", ahead=FAR_AHEAD):
        merge_into(moments, part)
        seen |= labels
        contested += left_out
        check_class_count(len(seen), sites.path)
        scene.check_room_for(len(seen))
    if contested:
        journal.warn(f"{sites.path}: {contested} pixels lie in sites of two classes, and are left out")

    classes = sites.classes(seen, scene.resources)
    excluded = {choose_class(list(classes.values()), typed, sites.path) for typed in exclude}
    classes = {label: each for label, each in classes.items() if each not in excluded}
    if not classes.keys() & moments.keys():
        raise FileError(f"{sites.path} labels no valid pixel of {scene.name}; check the sites, --mask and --exclude")
    if empty := [(label, each) for label, each in classes.items() if label not in moments]:
        remedy = " ".join(f"--exclude {shlex.quote(each.name or str(label))}" for label, each in empty)
        raise FileError(
            f"{sites.path}: no valid pixel of {scene.name} lies in {', '.join(str(each) for _, each in empty)}; "
            f"draw other sites, or go without by {remedy}"
        )
    advised = ADVISED_PIXELS_PER_BAND * len(scene.bands)
    if small := [
        f"{each} has {moments[label].count}" for label, each in classes.items() if moments[label].count < advised
    ]:
        journal.warn(f"{sites.path}: {advised} training pixels a class are advised, but {', '.join(small)}")
    members = [Signature.of(each, moments[label]) for label, each in classes.items()]
    return Signatures(scene.band_infos, (), training=sites.digest).with_members(members)


def _gather(sites: Sites, keep: bool, scene: Scene, window: Window) -> tuple[dict[Label, Moments], set[Label], int]:
    patch = sites.read(window)
    if patch is None or not len(patch.at):
        return {}, set(), patch.contested if patch else 0
    block = scene.read(window, at=patch.at, keep=keep)
    by_code = moments_by_group(block.valid_pixels(), patch.codes[block.valid])
    return {patch.labels[code]: each for code, each in by_code.items()}, set(patch.labels.values()), patch.contested
