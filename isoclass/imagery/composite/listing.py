"""List the scenes that a request names, and part its masks into those of each scene and those of the whole."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from isoclass.errors import FileError, UsageError
from isoclass.imagery.composite.file_scenes import scenes_in
from isoclass.imagery.composite.scene import Scene
from isoclass.imagery.masks.sense import says_cloud
from isoclass.imagery.masks.user import with_own_rules
from isoclass.imagery.naming import stem_of
from isoclass.imagery.provenance import joint_name
from isoclass.imagery.quality import quality_layer
from isoclass.imagery.scene_names import is_pattern, without_masks
from isoclass.imagery.sensors import may_be_product
from isoclass.io.arguments import as_list
from isoclass.io.gdal_names import gdal_name
from isoclass.io.remote import is_remote
from isoclass.io.request import ImageRequest, Input, MaskRequest
from isoclass.limits import MAX_SCENES
from isoclass.runtime import journal
from isoclass.runtime.parallel import CONNECTIONS, map_with_messages

SIDECARS = (".aux.xml", ".ovr", ".msk", ".hdr", ".tfw", ".prj", ".j2w")
DOCUMENTS = (".md", ".txt", ".pdf", ".html", ".log", ".csv")


def list_scenes(request: ImageRequest, threads: int) -> list[Scene]:
    """Return the scenes in the order of time. Each has all the request's masks, until `share_out_masks` parts them."""
    own = replace(request, inputs=(), pixels=None, window=None, bbox=None)
    if request.pixels is not None:
        from isoclass.imagery.composite.memory_scenes import scenes_of

        by_input = [scenes_of(pixels, number, own) for number, pixels in enumerate(as_list(request.pixels), 1)]
    else:
        files = _scene_files(request)
        _check_count(len(files))
        if any(is_remote(file.path) for file in files):
            threads = CONNECTIONS
        by_input = map_with_messages(partial(scenes_in, request=own), files, threads)
    scenes = [scene for of_input in by_input for scene in of_input]
    _check_count(len(scenes))
    _drop_shared_dates(scenes)
    return sorted(scenes, key=lambda scene: scene.sort_key)


def without_results(scenes: list[Scene]) -> list[Scene]:
    """Return the scenes without the composites and maps of earlier runs, unless there is nothing else."""
    raw = [scene for scene in scenes if not scene.is_result]
    if not raw or len(raw) == len(scenes):
        return scenes
    names = [scene.name for scene in scenes if scene.is_result]
    journal.note(f"set aside as made by isoclass from other scenes: {joint_name(names)}")
    return raw


def _drop_shared_dates(scenes: Sequence[Scene]) -> None:
    """Take their date from images of one grid that share a doubtful one, such as the day of their download.

    They would otherwise pass for the tiles of one observation.
    """
    counts = Counter(scene.doubtful_date_key for scene in scenes)
    for scene in scenes:
        if scene.doubtful_date_key and counts[scene.doubtful_date_key] > 1:
            scene.moment = None


def share_out_masks(
    masks: Sequence[MaskRequest], needed: Sequence[Scene], scenes: Sequence[Scene]
) -> list[MaskRequest]:
    """Leave each scene only its own masks, which are patterns and names of its bands. Return the others.

    The `needed` scenes are refused at once if they lack theirs.
    """
    first = needed[0]
    bands = [mask for mask in masks if first.band_called(mask.path) and not os.path.exists(mask.path)]
    files = [mask for mask in masks if mask not in bands]
    if bands:  # Values that were given once are meant for the band, beside which any other mask is plain.
        files = [replace(mask, values=(), bits=()) if mask.is_shared else mask for mask in files]
    for mask in files:
        if is_pattern(mask.path):
            for scene in needed:
                scene.check_has_mask(mask.path)

    # Which of several masks a shared rule is meant for is judged by those of the first scene.
    of_first = [replace(mask, path=first.mask_path(mask.path)) for mask in files]
    files = [replace(ruled, path=mask.path) for mask, ruled in zip(files, with_own_rules(of_first))]
    own = bands + [mask for mask in files if is_pattern(mask.path)]
    for scene in scenes:
        scene.request = replace(scene.request, masks=tuple(own))
    return [mask for mask in files if mask not in own]


def _scene_files(request: ImageRequest) -> list[Input]:
    """Return the inputs that are scenes, each once. A wildcard may have caught their masks and sidecars too."""
    distinct = {(os.path.realpath(gdal_name(file.path)), file.bands): file for file in request.inputs}
    patterns = [mask.path for mask in request.masks if is_pattern(mask.path)]
    paths = without_masks([file.path for file in distinct.values()], patterns)
    paths = _without_documents(_without_sidecars(paths))
    stems = {os.path.splitext(file.path)[0] for file in request.inputs}
    layers = [path for path in paths if _quality_ending(path, stems)]
    if layers and not patterns and not request.keep_clouds:
        raise FileError(
            f"{layers[0]} seems to be the cloud mask of a scene, and no scene; apply such files by "
            f"`mask='{{stem}}{_quality_ending(layers[0], stems)}'`, with any clear values as `mask_values`"
        )
    if layers:
        journal.note(f"set aside as quality layers of the scenes: {len(layers)} files, such as {layers[0]}")
    kept = set(paths) - set(layers)
    if not kept:
        raise UsageError("every input is a mask; name the scenes too")
    return [file for file in distinct.values() if file.path in kept]


def _without_sidecars(paths: Sequence[str]) -> list[str]:
    """Return the paths without those that GDAL reads beside another of them."""
    images = [path for path in paths if not path.lower().endswith(SIDECARS)]
    owners = {*images, *(os.path.splitext(path)[0] for path in images)}
    kept = []
    for path in paths:
        endings = [ending for ending in SIDECARS if path.lower().endswith(ending)]
        if not endings or path[: -len(endings[0])] not in owners:
            kept.append(path)
    return kept


def _without_documents(paths: Sequence[str]) -> list[str]:
    """Return the paths without those of notes and tables, which often lie among downloads."""
    documents = [path for path in paths if path.lower().endswith(DOCUMENTS) and not may_be_product(path)]
    documents = [path for path in documents if os.path.isfile(path)]
    if not documents or len(documents) == len(paths):
        return list(paths)
    journal.note(f"set aside as no image: {joint_name(documents)}")
    return [path for path in paths if path not in documents]


def _quality_ending(path: str, stems: set[str]) -> str | None:
    """Return what follows another input's stem in a path, if that names a cloud mask or a quality layer."""
    for length in range(len(path) - 1, len(os.path.dirname(path)), -1):
        ending = path[length:]
        if path[:length] not in stems:
            continue
        words = stem_of(ending)
        if says_cloud(words) or quality_layer(words):
            return ending
    return None


def _check_count(count: int) -> None:
    if count > MAX_SCENES:
        raise FileError(f"the inputs have {count} scenes, and the limit is {MAX_SCENES}; give fewer")
