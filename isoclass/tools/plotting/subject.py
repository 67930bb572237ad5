"""Read what `plot` is to draw: the map and the image at a picture's size, and the statistics of the classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from isoclass.errors import FileError
from isoclass.imagery.source import Source
from isoclass.legend.classes import MapClass
from isoclass.maps.class_map import ClassMap
from isoclass.maps.thumbnail import image_thumbnail, map_thumbnail, picture_grid
from isoclass.records import record
from isoclass.reports.pictures.subject import Choices, Subject
from isoclass.runtime import journal
from isoclass.runtime.text import phrase
from isoclass.stats.moments import Moments
from isoclass.stats.signatures import Signature, Signatures
from isoclass.tools.plotting.inputs import PlotInputs
from isoclass.tools.plotting.layers import Layers
from isoclass.tools.plotting.rare import with_rare_classes


@record
class PageDetail:
    """What a page shows on its workbench, beyond what a picture does."""

    size: int  # the longer side of the map that can be zoomed into, in dots
    composites: Sequence[tuple[int, ...]]  # the three band numbers of each composite that can lie under it


def read_subject(inputs: PlotInputs, choices: Choices, roles: Mapping[str, int], page: PageDetail | None) -> Subject:
    """Read the map and the image, and return all that there is to draw.

    For a page, they are read once at the size of its zoomable map, and then reduced for its other pictures.
    """
    needs_signatures = page is not None or choices.show != ("map",)
    needs_moments = needs_signatures and inputs.stored is None
    size = choices.size
    if page:
        size = page.size
    layers = _read_layers(inputs, roles, size, _bands_needed(choices, page), needs_moments)
    if page:
        layers = with_rare_classes(layers, inputs.class_map, inputs.image)

    signatures = None
    if inputs.stored:
        signatures = _in_map_colours(inputs.stored, inputs.class_map.classes)
    elif needs_moments and inputs.image and layers.image:
        signatures = _signatures_of_mapped(layers.image.moments, inputs.class_map, inputs.image)

    detailed_view = None
    if page:
        if "map" in choices.show:
            detailed_view = layers.view(page.composites)
        picture = picture_grid(inputs.class_map.grid, choices.size)
        layers = layers.reduced(picture.height, picture.width)

    composites = []
    if choices.rgb:
        composites.append(choices.rgb)
    return Subject(
        class_map=inputs.class_map,
        view=layers.view(composites),
        detailed_view=detailed_view,
        signatures=signatures,
        band_titles=inputs.band_titles,
        scatter_pixels=layers.scatter_pixels(choices.scatter),
    )


def _read_layers(
    inputs: PlotInputs, roles: Mapping[str, int], size: int, bands: Sequence[int], with_moments: bool
) -> Layers:
    """Read the map, and these bands of the image, at `size` dots a side. If asked, measure each class as well."""
    picture = picture_grid(inputs.class_map.grid, size)
    ids = map_thumbnail(inputs.class_map, picture)
    image = None
    if inputs.image:
        image = image_thumbnail(inputs.image, inputs.class_map, picture, ids, bands, with_moments)
    return Layers(ids, image, inputs.band_titles, roles)


def _bands_needed(choices: Choices, page: PageDetail | None) -> list[int]:
    """Return the positions, from 0, of the bands that some composite or the scatter diagram shows."""
    numbers = set(choices.rgb or ())
    numbers.update(choices.scatter or ())
    if page:
        for rgb in page.composites:
            numbers.update(rgb)
    return [number - 1 for number in sorted(numbers)]


def _signatures_of_mapped(moments: Mapping[int, Moments], class_map: ClassMap, image: Source) -> Signatures:
    """Return the signatures of the map's classes, from the moments of the pixels that were sampled in each."""
    members = []
    missed = []
    for map_class in class_map.classes:
        if map_class.id in moments:
            members.append(Signature.of(map_class, moments[map_class.id]))
        elif class_map.areas.pixels[map_class.id]:
            missed.append(map_class)
    if not members:
        raise FileError(f"{image.name} has no valid pixel in a class of {class_map.path}; use `show=map`")
    if missed:
        journal.warn(f"no valid pixel was sampled in {phrase(missed)}, which the diagrams lack; raise `size`")
    return Signatures(image.bands, tuple(members)).in_units_of(image.physical_bands)


def _in_map_colours(stored: Signatures, map_classes: Sequence[MapClass]) -> Signatures:
    """Give saved signatures the map's colours, if they are of the map's own classes by number and name."""
    stored_names = [(map_class.id, map_class.name) for map_class in stored.classes]
    map_names = [(map_class.id, map_class.name) for map_class in map_classes]
    if stored_names != map_names:
        return stored
    members = [replace(member, map_class=map_class) for member, map_class in zip(stored.members, map_classes)]
    return stored.with_members(members)
