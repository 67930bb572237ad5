"""The usual colours of classes whose names say what they are."""

import colorsys

import pytest
import rasterio
from map_support import named_map, plain_map, table
from support import SHORE, TRAINING, report, run

from isoclass.legend.colours import colour_text, default_colour
from isoclass.legend.covers import usual_shades


def colours_by_name(path):
    with rasterio.open(path) as image:
        palette = image.colormap(1)
    return {row["name"]: palette[row["id"]][:3] for row in report("area", path)["classes"]}


def hue_of(colour):
    """Return the nearest of red, yellow, green, cyan, blue and magenta."""
    hue, _, _ = colorsys.rgb_to_hsv(*colour)
    return ["red", "yellow", "green", "cyan", "blue", "magenta"][round(6 * hue) % 6]


@pytest.mark.parametrize(
    ("name", "cover"),
    [
        ("Open Water", "water"),
        ("forest_loss", "loss"),
        ("Loss of forest", "loss"),
        ("urban forest", "forest"),
        ("Woody Wetlands", "marsh"),
        ("Built-up", "urban"),
        ("sea ice", "snow"),
        ("forest2", "forest"),
    ],
)
def test_a_name_tells_its_cover(name, cover):
    assert usual_shades(name) == usual_shades(cover) != []


@pytest.mark.parametrize("name", ["non-forest", "no loss", "seasonal", "mixed", "12", ""])
def test_other_names_tell_none(name):
    assert usual_shades(name) == []


def test_a_name_goes_before_the_spectrum():
    swapped = TRAINING.read_text().replace('"water"', '"forest loss"').replace('"sand"', '"water"')
    run("mindist", SHORE, "out.tif", "--training", table(swapped, "swapped.geojson"))
    colours = colours_by_name("out.tif")
    hues = [hue_of(colours[name]) for name in ("forest loss", "water", "forest", "crop")]
    assert hues == ["red", "blue", "green", "yellow"]
    assert sum(colours["marsh"]) > sum(colours["water"])


def test_recode_gives_usual_colours_and_a_shade_to_each_class_of_one_cover():
    names = table("cluster,name\n1,oak forest\n2,pine forest\n3,lake\n4,other\n")
    run("recode", plain_map("map.tif", [[1, 2, 3, 4]]), "out.tif", "--table", names)
    colours = colours_by_name("out.tif")
    assert [hue_of(colours[name]) for name in ("oak forest", "pine forest", "lake")] == ["green", "green", "blue"]
    assert len(set(colours.values())) == 4


def test_another_programs_map_takes_usual_colours_unless_it_has_its_own():
    names = {1: "forest", 2: "water"}
    run("majority", named_map("bare.tif", [[1, 2]], names), "usual.tif")
    assert [hue_of(colour) for colour in colours_by_name("usual.tif").values()] == ["green", "blue"]

    named_map("own.tif", [[1, 2]], names, {1: (200, 0, 200), 2: (9, 9, 9)})
    run("recode", "own.tif", "kept.tif", "--table", table("cluster,name\n1,forest\n2,water\n"))
    assert colours_by_name("kept.tif") == {"forest": (200, 0, 200), "water": (9, 9, 9)}


def test_a_chosen_colour_stays_though_it_is_the_default_of_its_number():
    run("kmeans", SHORE, "clusters.tif", "--classes", 2)
    names = table(f"cluster,class,name,colour\n1,1,forest,{colour_text(default_colour(1))}\n2,2,other,\n")
    run("recode", "clusters.tif", "out.tif", "--table", names)
    assert colours_by_name("out.tif")["forest"] == default_colour(1)


def test_a_colour_chosen_in_signatures_stays_though_it_is_the_default_of_its_number():
    run("train", SHORE, "trained.json", "--training", TRAINING)
    run("signatures", "trained.json", "--output", "chosen.json", "--colour", f"1={colour_text(default_colour(1))}")
    run("mindist", SHORE, "out.tif", "--signatures", "chosen.json")
    with rasterio.open("out.tif") as image:
        assert image.colormap(1)[1][:3] == default_colour(1)
