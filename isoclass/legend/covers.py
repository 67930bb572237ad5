"""The usual colours of land covers, for classes whose names say what they are.

The page on which clusters are named gets these tables too, and applies them in the same way to what is typed.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

from isoclass.legend.classes import MapClass
from isoclass.legend.colours import Colour, parse_colour
from isoclass.legend.labels import name_key

# Each colour, with the words that call for it. A word also stands for its plural in -s.
EVENTS = {
    "#d7191c": "loss losses lost deforestation deforested clearcut cleared logged degradation disturbance",
    "#2bd6b4": "gain regrowth reforestation afforestation",
    "#6b2420": "burn burnt burned fire",
}
COVERS = {
    "#2563c9": "water waterbody waterbodies sea ocean lake river reservoir pond lagoon estuary flood flooded",
    "#4fa69c": "wetland marsh marshes saltmarsh swamp bog fen peat peatland reed mangrove",
    "#1e6e34": "forest forested tree wood woodland conifer coniferous deciduous evergreen broadleaf rainforest",
    "#5aa846": "vegetation vegetated",
    "#a6d16a": "grass grassland pasture meadow herbaceous rangeland savanna savannah hay lawn",
    "#99963c": "shrub shrubland scrub bush heath heathland",
    "#e0b83a": "crop cropland agriculture agricultural arable farmland cultivated corn maize wheat rice soybean",
    "#c9544d": "urban built builtup developed settlement city town village residential building impervious artificial",
    "#70666e": "road asphalt pavement",
    "#b0875a": "bare barren soil fallow dirt mud mudflat",
    "#ecdcae": "sand beach beaches dune desert",
    "#9c9490": "rock gravel scree",
    "#dff0f7": "snow ice glacier",
    "#d2d2d8": "cloud",
    "#3a3a48": "shadow",
}
NEGATIONS = ("no", "non", "not", "without")

# Further classes of one cover are lighter or darker, by these shares of the way to white or to black.
SHADES = (0, 0.35, -0.35, 0.6, -0.55, 0.18, -0.18)
WHITE = 255


def _shades_of(colour: Colour) -> list[Colour]:
    """Return the colour, and then lighter and darker forms of it."""
    shades = []
    for share in SHADES:
        end = 0
        if share > 0:
            end = WHITE
        red, green, blue = (round(level + abs(share) * (end - level)) for level in colour)
        shades.append((red, green, blue))
    return shades


def _shades_by_word(table: dict[str, str]) -> dict[str, list[Colour]]:
    by_word = {}
    for colour, words in table.items():
        shades = _shades_of(parse_colour(colour))
        for word in words.split():
            by_word[word] = shades
            by_word[f"{word}s"] = shades
    return by_word


@cache
def vocabularies() -> list[dict[str, list[Colour]]]:
    """Return the shades that each word calls for: first those of the events, and then those of the covers."""
    return [_shades_by_word(EVENTS), _shades_by_word(COVERS)]


def usual_shades(name: str) -> list[Colour]:
    """Return the colours that suit a class of this name, the most usual first, or none if the name tells no cover.

    An event goes before a cover, as in "loss of forest". Otherwise the last word decides, as in "urban forest".
    """
    words = re.findall(r"[^\W\d_]+", name_key(name) or "")
    if not words or any(word in NEGATIONS for word in words):
        return []
    for by_word in vocabularies():
        for word in reversed(words):
            if word in by_word:
                return by_word[word]
    return []


def in_usual_colours(classes: Sequence[MapClass], free_ids: Collection[int]) -> tuple[list[MapClass], set[int]]:
    """Give each free class the first of its usual shades that no other class has.

    Return the classes, and the ids of those that are still free, since their names call for no colour.
    """
    taken = {map_class.colour for map_class in classes if map_class.id not in free_ids}
    still_free = set(free_ids)
    result = []
    for map_class in classes:
        shades = [shade for shade in usual_shades(map_class.name) if shade not in taken]
        if shades and map_class.id in free_ids:
            map_class = replace(map_class, colour=shades[0])
            taken.add(map_class.colour)
            still_free.discard(map_class.id)
        result.append(map_class)
    return result, still_free
