"""Map and count what became of each class between two maps.

A cover is a class that is known across the two maps, by its name or else by its number.
A transition is a pair of covers: that before, and that after.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.lineage import Lineage
from isoclass.io.raster.overlap import common_grid
from isoclass.io.request import MapRequest, RasterTarget
from isoclass.legend.classes import MapClass
from isoclass.legend.labels import Label, name_key
from isoclass.limits import ID_COUNT, MAX_CLASSES, NODATA, UNCLASSIFIED
from isoclass.maps.class_map import ClassMap
from isoclass.maps.map_stack import MapStack
from isoclass.maps.pixel_area import Areas
from isoclass.models.colours import coloured
from isoclass.models.rules import LookupRule
from isoclass.records import record
from isoclass.reports.change import ChangeReport, Transition
from isoclass.reports.inputs import Inputs
from isoclass.runtime import journal
from isoclass.tools.derived_map import Derivation, MapOutput
from isoclass.tools.run import Run

RAREST_NAME = "other changes"
RAREST_COLOUR = (128, 128, 128)

# A transition's colour is that of its later cover, times a contrast, plus a brightness.
UNCHANGED_CONTRAST = 0.3
UNCHANGED_BRIGHTNESS = 170
CHANGED_CONTRAST = 1.2
CHANGED_BRIGHTNESS = -35


@record
class _Covers:
    """The covers of two maps, and which of them each map's classes are."""

    classes: list[MapClass]  # a class to stand for each cover
    earlier: dict[int, int]  # for each id of the earlier map, the index of its cover
    later: dict[int, int]


def change(before: MapRequest, after: MapRequest, out: RasterTarget | None, run: Run) -> ChangeReport:
    """Make a map that has a class for each transition, and report the transitions' areas."""
    with ClassMap(before, run.resources) as earlier, ClassMap(after, run.resources) as later:
        if before.pixels is not None and after.pixels is not None:  # Both would be called "the map".
            earlier.name = "the earlier map"
            later.name = "the later map"
        run.begin([*earlier.files(), *later.files()])
        output = MapOutput(out, run)
        both = MapStack([earlier, later], _shared_grid(earlier, later))
        covers = _find_covers(earlier, later)
        areas = _count_transitions(both, covers)
        if not areas.pixels.any():
            raise FileError(f"no pixel has a class in both {earlier.name} and {later.name}; check the files")

        classes, transition_ids = _number_transitions(covers.classes, areas.pixels)
        derivation = Derivation(
            source=both,
            rule=LookupRule(_table_of_pairs(covers, transition_ids)),
            classes=classes,
            parameters={"before": earlier.name, "after": later.name},
            lineage=_joined_lineage(earlier.lineage, later.lineage),
        )
        changes = output.make(derivation)
        run.publish(output.staged)

        names = [cover.name for cover in covers.classes]
        unit = "pixels"
        if areas.has_hectares:
            unit = "hectares"
        return ChangeReport(
            inputs=Inputs.of_map(earlier, output.path),
            parameters=derivation.parameters,
            coverage=changes.coverage,
            labels=changes.labels,
            names=names,
            matrix=areas.sizes,
            unit=unit,
            transitions=_list_transitions(names, transition_ids, areas),
        )


def _shared_grid(earlier: ClassMap, later: ClassMap) -> Grid:
    """Return the finer of the two grids, cut to where both maps lie."""
    if earlier.name == later.name:  # They are two bands of one file, and `common_grid` needs two names.
        return common_grid({"the earlier map": earlier.grid, "the later map": later.grid})
    return common_grid({earlier.name: earlier.grid, later.name: later.grid})


def _find_covers(earlier: ClassMap, later: ClassMap) -> _Covers:
    """Match the classes of the two maps into covers. Warn of those that only one map has."""
    earlier_keys = _cover_keys(earlier)
    later_keys = _cover_keys(later)
    covers: dict[Label, MapClass] = {}
    for map_class, key in [*earlier_keys.items(), *later_keys.items()]:
        if key not in covers:
            covers[key] = replace(map_class, name=map_class.name or str(key))

    in_both = set(earlier_keys.values()) & set(later_keys.values())
    if not in_both and len(covers) > 2:  # Two maps of one class each may simply have changed everywhere.
        raise FileError(
            f"{earlier.name} and {later.name} have no class name in common; rename them with isoclass recode"
        )
    in_one = [cover.name for key, cover in covers.items() if key not in in_both]
    if in_one:
        journal.warn(
            f"only one of the maps has {', '.join(in_one)}; if a class has two names, rename it with isoclass recode"
        )
    if not all(isinstance(key, str) for key in covers):
        journal.note("the classes that have no name are matched by number")

    index_of = {key: index for index, key in enumerate(covers)}
    earlier_covers = {map_class.id: index_of[key] for map_class, key in earlier_keys.items()}
    later_covers = {map_class.id: index_of[key] for map_class, key in later_keys.items()}
    return _Covers(list(covers.values()), earlier_covers, later_covers)


def _cover_keys(class_map: ClassMap) -> dict[MapClass, Label]:
    """Return what each class is known by in another map: its name, or else its original label or its code."""
    keys: dict[MapClass, Label] = {}
    for map_class in class_map.classes:
        name = name_key(map_class.name)
        if name:
            keys[map_class] = name
        elif class_map.lineage.is_clusters:
            raise FileError(
                f"{class_map.name} holds unnamed clusters, which mean nothing in another map; "
                "name them with isoclass recode"
            )
        elif map_class.label is not None:
            keys[map_class] = map_class.label
        else:
            keys[map_class] = class_map.codes[map_class.id]
    return keys


def _count_transitions(both: MapStack, covers: _Covers) -> Areas:
    """Return the pixels and hectares of each transition, as (cover before, cover after)."""
    by_ids = both.count()
    add_rows = _membership(covers.earlier, len(covers.classes)).T
    add_columns = _membership(covers.later, len(covers.classes))
    pixels = add_rows @ by_ids.pixels @ add_columns
    hectares = add_rows @ by_ids.hectares @ add_columns
    return both.pixel_area.total(Areas(pixels, hectares))


def _membership(cover_of_id: Mapping[int, int], cover_count: int) -> np.ndarray:
    """Return a matrix of (ids, covers) with a 1 at each id's cover. Multiplying by it adds up the ids of a cover."""
    membership = np.zeros((ID_COUNT, cover_count))
    for id, cover in cover_of_id.items():
        membership[id, cover] = 1
    return membership


def _number_transitions(covers: Sequence[MapClass], pixels: np.ndarray) -> tuple[list[MapClass], np.ndarray]:
    """Return a class for each transition that occurs, and the ids of those classes as (cover before, cover after).

    If there are more than a class image can hold, the rarest share its last class.
    """
    occurring = [(before, after) for before, after in np.argwhere(pixels).tolist()]
    with_own_class = occurring
    if len(occurring) > MAX_CLASSES:
        counts = Counter({transition: pixels[transition] for transition in occurring})
        commonest = counts.most_common(MAX_CLASSES - 1)
        with_own_class = sorted(transition for transition, _ in commonest)

    ids = np.full(pixels.shape, UNCLASSIFIED, np.uint8)
    ids[pixels > 0] = MAX_CLASSES  # Only the rarest keep this.
    classes = []
    colours = []
    for id, (before, after) in enumerate(with_own_class, start=1):
        ids[before, after] = id
        classes.append(MapClass.plain(id, f"{covers[before].name} to {covers[after].name}"))
        colours.append(_transition_colour(covers[before], covers[after]))
    rare_count = len(occurring) - len(with_own_class)
    if rare_count:
        journal.note(f"the {rare_count} rarest transitions share the class {RAREST_NAME!r} in the image")
        classes.append(MapClass.plain(MAX_CLASSES, RAREST_NAME))
        colours.append(np.array(RAREST_COLOUR))
    every_id = {map_class.id for map_class in classes}
    return coloured(classes, every_id, np.array(colours)), ids


def _transition_colour(before: MapClass, after: MapClass) -> np.ndarray:
    """Return the colour of the later cover: pale where nothing changed, and stronger where something did."""
    colour = np.array(after.colour)
    if before == after:
        return UNCHANGED_CONTRAST * colour + UNCHANGED_BRIGHTNESS
    return CHANGED_CONTRAST * colour + CHANGED_BRIGHTNESS


def _table_of_pairs(covers: _Covers, transition_ids: np.ndarray) -> np.ndarray:
    """Return a lookup table of ids in the map of changes, which is indexed by [earlier id, later id]."""
    table = np.full((ID_COUNT, ID_COUNT), UNCLASSIFIED, np.uint8)
    later_ids = list(covers.later)
    later_covers = list(covers.later.values())
    for earlier_id, earlier_cover in covers.earlier.items():
        table[earlier_id, later_ids] = transition_ids[earlier_cover, later_covers]
    table[NODATA, :] = NODATA
    table[:, NODATA] = NODATA
    return table


def _joined_lineage(earlier: Lineage, later: Lineage) -> Lineage:
    return Lineage(
        is_clusters=False,
        training=earlier.training + later.training,
        products=earlier.products + later.products,
        dates=earlier.dates + later.dates,
        composite=earlier.composite + later.composite,
    )


def _list_transitions(names: Sequence[str], transition_ids: np.ndarray, areas: Areas) -> list[Transition]:
    transitions = []
    for before, after in np.argwhere(areas.pixels).tolist():
        transition = Transition(
            before=names[before],
            after=names[after],
            id=int(transition_ids[before, after]),
            population=int(areas.pixels[before, after]),
            hectares=float(areas.hectares[before, after]),
        )
        transitions.append(transition)
    return transitions
