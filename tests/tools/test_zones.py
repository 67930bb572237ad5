"""Zones: their names, their whole areas, and the memory that many of them take."""

import csv
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import shapely
from map_support import named_map, plain_map, points, table
from pyproj import Geod
from rasterio.transform import from_origin
from support import NORTH, WEST, refusal, report, run, square, write, write_sites

OFF = "off the map"


def by_zone(result, key, name=None):
    """Return each zone's sum over its rows, or over those of one name."""
    sums = {}
    for row in result["rows"]:
        sums.setdefault(row["zone"], 0)
        if name in (None, row["name"]):
            sums[row["zone"]] += row[key]
    return sums


def ten_by_ten(path="map.tif", **profile):
    return plain_map(path, np.ones((10, 10)), **profile)


def strips(path, **fields):
    """Write a zone over each column of the map, with these attributes."""
    rows = [dict(zip(fields, values)) for values in zip(*fields.values())]
    return write_sites(path, [(square(column, 0, 1, 10), row) for column, row in enumerate(rows)])


def test_rows_add_up_to_the_whole_zone():
    shapes = [("in", square(1, 1, 4)), ("half", square(-5, 0, 10)), ("off", square(50, 0, 3))]
    shapes += [("twice", square(8, 0, 4)), ("twice", square(10, 0, 4))]
    zones = write_sites("z.geojson", [(shape, {"name": name}) for name, shape in shapes])
    result = report("area", ten_by_ten(), "--zones", zones)
    assert by_zone(result, "population") == {"in": 16, "half": 100, "off": 9, "twice": 24}
    assert by_zone(result, "hectares", OFF) == {"in": 0, "half": 4.5, "off": 0.81, "twice": 1.44}
    assert by_zone(result, "percent", OFF) == {"in": 0, "half": 50, "off": 100, "twice": 66.667}
    assert sum(row["name"] == OFF for row in result["rows"]) == 3 and not result["messages"]
    windowed = report("area", "map.tif", "--zones", zones, "--window", "0,0,3,3")
    assert by_zone(windowed, "population") == by_zone(result, "population")


@pytest.mark.parametrize("grid", [{}, {"crs": "EPSG:4326", "transform": from_origin(0, 60, 1, 1)}])
def test_whole_areas_are_geodesic(grid):
    shapes = [shapely.box(-80, 30, 5, 55), shapely.box(95, -11, 141, 6) - shapely.box(100, -5, 110, 0)]
    zones = write_sites("z.geojson", [(shape.__geo_interface__, {}) for shape in shapes], "EPSG:4326")
    outlines = shapely.orient_polygons(shapely.segmentize(shapes, 0.05))
    expected = [Geod(ellps="WGS84").geometry_area_perimeter(outline)[0] / 1e4 for outline in outlines]
    result = report("area", ten_by_ten(**grid), "--zones", zones)
    assert list(by_zone(result, "hectares").values()) == pytest.approx(expected, rel=1e-5)
    assert list(by_zone(result, "percent", OFF).values())[1] == 100


def test_the_report_never_replaces_a_sidecar_of_a_later_map():
    later = named_map("later.tif", [[1, 2]], {1: "water", 2: "sand"})
    words = "area", ten_by_ten(), later, "--zones", strips("z.geojson", name=["a"]), "--overwrite"
    assert "is an input" in refusal(*words, "--print", "later.tif.aux.xml")
    assert "water" in Path("later.tif.aux.xml").read_text("utf-8")


def test_a_map_that_meets_no_zone_gets_a_note_and_wakes_no_cron():
    far = ten_by_ten("far.tif", transform=from_origin(WEST + 9000, NORTH, 30, 30))
    for zones in (strips("z.geojson", name=["a"]), write("z.tif", np.uint8([[1, 2]]))):
        assert "no zone" not in run("area", far, ten_by_ten(), "--zones", zones).stdout
        alone = run("area", far, "--zones", zones)
        assert "no zone" in alone.stdout and not alone.stderr


def test_a_field_is_found_in_any_case_and_its_exact_title_goes_first():
    zones = strips("z.geojson", Name=["a", "b"], NAME=["c", "d"], Code=["e", "f"])
    for field, names in {"Name": ["a", "b"], "NAME": ["c", "d"], "code": ["e", "f"]}.items():
        result = report("area", ten_by_ten(), "--zones", zones, "--field", field)
        assert list(by_zone(result, "population")) == names


def test_every_value_of_a_raster_is_a_zone():
    values = np.arange(-1, 399, dtype=np.int16).reshape(20, 20)
    values[-1, -3:] = -999, -9999, 500
    result = report("area", ten_by_ten(), "--zones", write("z.tif", values, nodata=500))
    assert by_zone(result, "population") == dict.fromkeys(range(-1, 396), 1)
    off = by_zone(result, "population", OFF)
    assert [zone for zone in off if not off[zone]] == values[:10, :10].ravel().tolist()


def test_the_background_of_a_raster_lies_in_no_zone():
    zones = write("z.tif", np.repeat(np.uint8([0, 0, 0, 1, 1, 2, 2, 2, 2, 9]), 10).reshape(10, 10))
    assert by_zone(report("area", ten_by_ten(), "--zones", zones), "population") == {0: 30, 1: 20, 2: 40, 9: 10}
    assert by_zone(report("area", "map.tif", "--zones", zones, "--background", "0,9"), "population") == {1: 20, 2: 40}
    assert "check --background" in refusal("area", "map.tif", "--zones", zones, "--background", "0,1,2,9")


@pytest.mark.parametrize("words", [("area", "map.tif", "--zones"), ("accuracy", "map.tif")])
def test_polygons_have_no_background(words):
    ten_by_ten()
    polygons = write_sites("z.geojson", [(square(0, 0, 4), {"class": 1})])
    assert "only a raster has a --background" in refusal(*words, polygons, "--background", "0", status=2)


def test_a_coarse_raster_of_zones_and_one_band_of_several():
    grid = from_origin(WEST, NORTH, 180, 180)
    zones = write("z.tif", np.uint8([[[9, 9, 9]], [[1, 2, 3]]]), transform=grid)
    assert "'z.tif(:2)'" in refusal("area", ten_by_ten(), "--zones", zones)
    result = report("area", "map.tif", "--zones", "z.tif(:2)")
    assert by_zone(result, "population") == {1: 36, 2: 36, 3: 36}
    assert by_zone(result, "population", OFF) == {1: 0, 2: 12, 3: 36}


def test_namesakes_in_a_raster_stay_apart():
    zones = named_map("z.tif", [[1, 2, 3]], {1: "Rizal", 2: "Bay", 3: "Rizal"})
    assert list(by_zone(report("area", ten_by_ten(), "--zones", zones), "population")) == [
        "Rizal (1)",
        "Bay",
        "Rizal (3)",
    ]


def test_identifiers_stay_text():
    names = ["1.1", "1.10", "06037", "6037", "36061000100123456", "36061000100123457"]
    outlines = [shapely.geometry.shape(square(column, 0, 1, 10)).wkt for column in range(len(names))]
    listed = table("name,wkt\n" + "".join(f'{name},"{wkt}"\n' for name, wkt in zip(names, outlines)))
    for zones in (strips("z.geojson", name=names), listed):
        words = "area", ten_by_ten(), "--zones", zones
        assert by_zone(report(*words), "population") == dict.fromkeys(names, 10)
        assert [row["zone"] for row in csv.DictReader(run(*words, "--csv").stdout.splitlines())][::2] == names
        assert set(names) <= set(run(*words).stdout.split())


@pytest.mark.parametrize("path", ["z.gpkg", "z.shp", "z.geojson"])
def test_long_numbers_beside_an_empty_cell(path):
    outlines = shapely.to_wkb([shapely.geometry.shape(square(column, 0, 1)) for column in range(3)])
    numbers = np.array([36061000100123456, 0, 36061000100123457])
    is_empty = numbers == 0
    pyogrio.raw.write(path, outlines, [numbers], ["parcel"], [is_empty], geometry_type="Polygon", crs="EPSG:32618")
    first, _, last = by_zone(report("area", ten_by_ten(), "--zones", path), "population")
    assert (first, last) == ("36061000100123456", "36061000100123457")


def test_class_codes_of_text_stay_apart_and_whole_numbers_do_not():
    image = write("image.tif", np.arange(6, dtype=np.uint8)[None] * 9 + 1)
    codes = ["1.1", "1.10", "2", "2.0", " 2", "2"]
    sites = points("p.geojson", [(column, 0, {"class": code}) for column, code in enumerate(codes)])
    classes = report("mindist", image, "out.tif", "--training", sites)["classes"]
    assert sorted(row["name"] for row in classes) == ["1.1", "1.10", "2"]
    assert report("accuracy", "out.tif", points("q.geojson", [(1, 0, {"class": "1.10"})]))["overall"] == 1


def test_zones_that_share_a_name_but_not_a_code():
    names = ["San Jose", "Rizal", "San Jose"]
    zones = strips("z.geojson", name=names, code=[101, 102, 201])
    assert "--field code" in refusal("area", ten_by_ten(), "--zones", zones)
    for field, expected in (("code", [10, 10, 10]), ("name", [20, 10])):
        result = report("area", "map.tif", "--zones", zones, "--field", field)
        assert list(by_zone(result, "population").values()) == expected
    strips(zones, name=names, no=[1, 2, 3], OBJECTID=[4, 9, 7], area=[5, 7, 9], width=[0.5, 1, 2], code=[7, 8, 7])
    assert by_zone(report("area", "map.tif", "--zones", zones), "population") == {"San Jose": 20, "Rizal": 10}


def test_more_zones_than_memory_holds_are_refused():
    zones = write("z.tif", np.arange(250_000, dtype=np.int32).reshape(500, 500))
    assert "--memory" in refusal("area", ten_by_ten(), "--zones", zones, "--memory", "64M")


def test_some_swapped_points_and_unknown_titles():
    image = write("image.tif", np.arange(4, dtype=np.uint8)[None] * 9 + 1)
    rows = [(WEST + 15, NORTH - 15, 1), (WEST + 105, NORTH - 15, 2), (NORTH - 15, WEST + 45, 1), (WEST, 0, 1)]
    body = "".join(f"{x},{y},{code}\n" for x, y, code in rows)
    done = run("mindist", image, "out.tif", "--training", table(f"x,y,class\n{body}"))
    assert "warning" in done.stderr and "1 of its points" in done.stderr and "swapped" in done.stderr
    Path("table.csv").write_text(f"Survey of the east shore\nRechtswert,Hochwert,class\n{body}")
    assert "Rechtswert, Hochwert, class" in refusal("mindist", image, "new.tif", "--training", "table.csv")
