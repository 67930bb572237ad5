"""Colours, busting, change, zones and samples."""

import csv
import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from map_support import table
from rasterio.features import geometry_mask
from rasterio.transform import from_origin
from scipy import ndimage
from scipy.spatial.distance import pdist
from support import GRID, NORTH, SHORE, TRAINING, WEST, classify, read, refusal, report, run, square, write, write_sites


def named_map(path, ids, names, **profile):
    write("codes.tif", np.asarray(ids, np.uint8), nodata=255, **profile)
    Path("names.csv").write_text(
        "cluster,class,name\n" + "".join(f"{n},{n},{name}\n" for n, name in enumerate(names, 1))
    )
    run("recode", "codes.tif", path, "--table", "names.csv", "--overwrite")
    return path


def patches(seed, classes=4, shape=(90, 120)):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(classes, *shape)), (0, 4, 4))
    return (noise + np.linspace(0, 0.08, classes)[:, None, None]).argmax(0) + 1


def colours_of(path, result):
    with rasterio.open(path) as image:
        return {each["name"] or each["id"]: image.colormap(1)[each["id"]][:3] for each in result["classes"]}


@pytest.mark.parametrize("is_named", [True, False])
def test_water_is_blue_and_plants_are_green(is_named):
    with rasterio.open(SHORE) as image:
        path = SHORE if is_named else write("in.tif", image.read(), transform=image.transform)
    french = {"water": "eau", "forest": "forêt", "crop": "culture", "bare field": "sol nu"}  # These tell no colour.
    sites = TRAINING.read_text()
    for english, name in french.items():
        sites = sites.replace(f'"{english}"', f'"{name}"')
    colours = colours_of("out.tif", classify("maxlik", path, "--training", table(sites, "sites.geojson"))[1])
    assert [np.argmax(colours[name]) for name in french.values()] == [2, 1, 1, 0]
    assert pdist(list(colours_of("out.tif", classify("kmeans", path, "--classes", 20)[1]).values())).min() > 25


def test_colours_that_a_user_gave_stay():
    run("train", SHORE, "s.json", "--training", TRAINING)
    run("signatures", "s.json", "--colour", "water=#ff00ff", "--output", "mine.json")
    assert colours_of("out.tif", classify("maxlik", SHORE, "--signatures", "mine.json")[1])["water"] == (255, 0, 255)


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="GDAL's tools are not installed")
@pytest.mark.parametrize("path", ["map.tif", "map.img"])
def test_gdal_finds_the_attribute_table(path):
    result = report("maxlik", SHORE, path, "--training", TRAINING)
    document = json.loads(subprocess.check_output(["gdalinfo", "-json", path]))
    table = document.get("rat") or document["bands"][0]["rat"]
    row = dict(zip((each["name"] for each in table["fieldDefn"]), table["row"][1]["f"]))
    assert (row["Value"], row["Class_Names"]) == (1, "water")
    assert (row["Red"], row["Green"], row["Blue"]) == colours_of(path, result)["water"]


def test_busting_joins_classes_by_name():
    named_map("base.tif", [[1, 2, 2, 2, 3, 255]], ["water", "mixed", "forest"])
    write("new.tif", np.uint8([[1, 2, 3]]), nodata=255, transform=from_origin(WEST + 30, NORTH, 30, 30))
    Path("t.csv").write_text("cluster,name\n1,Forest\n2,marsh\n3,\n")
    result = report("recode", "new.tif", "out.tif", "--table", "t.csv", "--over", "base.tif")
    assert read("out.tif").tolist() == [[[1, 3, 4, 2, 3, 255]]]
    assert [each["name"] for each in result["classes"]] == ["water", "mixed", "forest", "marsh"]
    Path("t.csv").write_text("cluster,name\n1,forest\n2,forest\n3,water\n")
    result = report("recode", "new.tif", "all.tif", "--table", "t.csv", "--over", "base.tif")
    assert [each["name"] for each in result["classes"]] == ["water", "forest"]


def test_transitions_equal_independent_counts_on_the_common_grid():
    earlier, later, names = patches(1), patches(2, shape=(45, 60)), ["water", "forest", "crop", "town"]
    earlier[:9], later[:, :5] = 255, 255
    named_map("a.tif", earlier, names)
    named_map("b.tif", later, [name.upper() for name in names[::-1]], transform=from_origin(WEST, NORTH, 60, 60))
    result, later = report("change", "a.tif", "b.tif", "out.tif"), np.kron(later, np.ones((2, 2), int))
    is_data = (earlier < 255) & (later < 255)
    expected = Counter((names[old - 1], names[4 - new]) for old, new in zip(earlier[is_data], later[is_data]))
    assert {(each["from"], each["to"]): each["population"] for each in result["transitions"]} == expected
    assert all(each["hectares"] == pytest.approx(0.09 * each["population"]) for each in result["transitions"])
    ids = {each["name"]: each["id"] for each in result["classes"]}
    assert ((read("out.tif")[0] == ids["forest to crop"]) == ((earlier == 2) & (later == 2))).all()
    assert ((read("out.tif")[0] == 255) == ~is_data).all()
    forest = result["balance"][1]
    assert forest["net"] == pytest.approx(0.09 * (((later == 3) & is_data).sum() - ((earlier == 2) & is_data).sum()))


def test_the_rarest_transitions_share_a_class_and_clusters_are_refused():
    names, random = [f"c{number}" for number in range(20)], np.random.default_rng(0)
    maps = [named_map(path, random.integers(1, 21, (90, 90)), names) for path in ("a.tif", "b.tif")]
    result = report("change", *maps, "change.tif")
    assert len(result["transitions"]) == 400 and len(result["classes"]) == 254
    assert result["classes"][-1]["population"] == sum(
        sorted(each["population"] for each in result["transitions"])[:147]
    )
    classify("kmeans", SHORE)
    assert "unnamed clusters" in refusal("change", "out.tif", "out.tif", "x.tif")


@pytest.mark.parametrize("degrees", [False, True])
def test_overlapping_zones_equal_gdals_counts(degrees):
    grid = {"crs": "EPSG:4326", "transform": from_origin(10, 60, 0.01, 0.01)} if degrees else GRID
    ids, random = patches(3, shape=(600, 120)), np.random.default_rng(0)
    ids[:40] = 255
    maps = [named_map(path, ids, "abcd", **grid) for path in ("june.tif", "july.tif")]
    rings = [shapely.Point(random.uniform((0, 0), (120, 600))).buffer(random.uniform(3, 70)) for _ in range(30)]
    shapes = [
        shapely.transform(each - each.buffer(-9), lambda xy: np.array(grid["transform"] * xy.T).T) for each in rings
    ]
    zones = [(each.__geo_interface__, {"name": f"z{at % 20}", "code": at}) for at, each in enumerate(shapes)]
    rows = report("area", *maps, "--zones", write_sites("zones.geojson", zones, grid["crs"]))["rows"]
    off = {row["zone"]: row["population"] for row in rows if row["name"] == "off the map"}
    rows = [row for row in rows if row["name"] != "off the map"]
    assert len(rows) == 2 * 20 * 5
    for row in rows:
        inside = geometry_mask(shapes[int(row["zone"][1:]) :: 20], ids.shape, grid["transform"], invert=True)
        assert row["population"] == (ids[inside] == row["id"]).sum()
        whole = inside.sum() + off.get(row["zone"], 0)
        assert row["percent"] == pytest.approx(100 * row["population"] / whole, abs=1e-3)
        outline = shapely.union_all(shapes[int(row["zone"][1:]) :: 20])
        assert whole == pytest.approx(outline.area / abs(grid["transform"].determinant), rel=0.03)
    write_sites("one.geojson", [zone for zone in zones if zone[1]["name"] == "z0"], grid["crs"])
    masked = report("area", "june.tif", "--mask", "one.geojson")["classes"]
    assert [each["hectares"] for each in rows[:4]] == pytest.approx([each["hectares"] for each in masked], abs=0.5)


def test_a_clouded_map_and_a_raster_of_zones():
    maps = named_map("a.tif", [[1, 1, 2, 255]], "ab"), write("cloud.tif", np.full((1, 4), 255, np.uint8), nodata=255)
    table = run("area", *maps, "--zones", write("z.tif", np.uint8([[7, 9, 9, 9]])), "--csv").stdout.splitlines()
    assert table[0] == "map,date,zone,id,name,population,hectares,percent"
    assert "a.tif,,9,2,b,1,0.09,33.333" in table and table[-1] == "cloud.tif,,9,255,nodata,3,0.27,100.0"
    zones = write_sites("z.geojson", [(square(0, 0, 2, 1), {"state": "x", "county": "y"})])
    assert "--field among: state, county" in refusal("area", "a.tif", "--zones", zones)


def test_olofssons_sample_size():
    ids = np.repeat([1, 2, 3, 4], [2000, 1500, 32_000, 64_500]).reshape(250, 400)
    result = report(
        "sample", named_map("m.tif", ids, "abcd"), "s.csv", "--margin", 0.0196, "--expected", "0.7,0.6,0.9,0.95"
    )
    # Their 641 points would do without the floors, which take points from the large classes.
    counts = np.array([each["points"] for each in result["classes"]])
    users = np.array([0.7, 0.6, 0.9, 0.95])
    variances = (np.bincount(ids.ravel())[1:] / ids.size) ** 2 * users * (1 - users) / (counts - 1)
    assert counts[:2].tolist() == [50, 50] and 0.0195 < 1.96 * np.sqrt(variances.sum()) <= 0.0196


def label(path, truth, names, every=1):
    rows = list(csv.DictReader(Path(path).read_text().splitlines()))
    for row in rows[::every]:
        row["reference"] = names[truth[int((NORTH - float(row["y"])) // 30), int((float(row["x"]) - WEST) // 30)] - 1]
    with open(path, "w") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return rows


def test_a_sample_is_seeded_shuffled_and_blind():
    ids, names = patches(4), ["water", "forest", "crop", "town"]
    run("sample", named_map("m.tif", ids, names), "a.csv", "--size", 300)
    run("sample", "m.tif", "b.csv", "--size", 300, "--memory", "8M", "--threads", 1)
    assert Path("a.csv").read_text() == Path("b.csv").read_text() and "water" not in Path("a.csv").read_text()
    rows = label("a.csv", ids, names, every=2)
    assert len({(row["x"], row["y"]) for row in rows}) == 300 and len({row["reference"] for row in rows[:40:2]}) > 2
    result = report("accuracy", "m.tif", "a.csv")
    assert result["overall"] == result["adjusted_overall"] == 1 and result["samples"]["empty"] == 150


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "kml", "fgb"])
def test_a_filled_sample_in_any_format_goes_to_accuracy(suffix):
    run("sample", named_map("m.tif", patches(4), "abcd"), f"s.{suffix}", "--size", 40)
    meta, _, points, columns = pyogrio.raw.read(f"s.{suffix}")
    fields = {title: column for title, column in zip(meta["fields"], columns) if title == "stratum"}
    fields["reference"] = np.full(40, "a", object)
    pyogrio.raw.write("filled.gpkg", points, [*fields.values()], [*fields], geometry_type="Point", crs=meta["crs"])
    samples = report("accuracy", "m.tif", "filled.gpkg")["samples"]
    assert (samples["counted"], samples["empty"]) == (40, 0)


def test_the_intervals_cover_the_true_areas_also_after_majority():
    truth, random, names = patches(5), np.random.default_rng(0), ["water", "forest", "crop", "town"]
    named_map("m.tif", np.where(random.random(truth.shape) < 0.3, random.integers(1, 5, truth.shape), truth), names)
    run("majority", "m.tif", "smooth.tif")
    hectares, covered = 0.09 * np.bincount(truth.ravel())[1:], {"m.tif": [], "smooth.tif": []}
    for seed in range(200):
        run("sample", "m.tif", "s.csv", "--size", 400, "--seed", seed, "--overwrite")
        label("s.csv", truth, names)
        for path, hits in covered.items():
            for each, true in zip(report("accuracy", path, "s.csv")["classes"], hectares):
                hits.append(abs(each["adjusted_hectares"] - true) <= each["adjusted_hectares_ci95"])
    assert all(0.925 < np.mean(hits) < 0.975 for hits in covered.values()), [np.mean(each) for each in covered.values()]
