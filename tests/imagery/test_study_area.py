"""The area, the grid and the further layers of an image, and models that apply to another year."""

import json
from pathlib import Path

import made_products as made
import numpy as np
import pytest
import rasterio
from rasterio.transform import from_origin
from rasterio.warp import transform, transform_bounds
from series import MASKS, by_numpy, made_season, true_values
from support import NORTH, WEST, classify, read, refusal, report, run, square, write, write_sites

import isoclass
from isoclass.imagery.cover import cloud_share

PIXELS = np.random.default_rng(0).integers(1, 9000, (2, 20, 30), dtype="u2")
COVERS = np.tile(np.arange(30) // 10, (20, 1))


def district(*squares, path="district.geojson"):
    return write_sites(path, [(square(*place), {}) for place in squares])


def sites():
    return write_sites("sites.geojson", [(square(10 * at + 1, 1, 8), {"class": name}) for at, name in enumerate("abc")])


def crops(year, months=(3, 4, 5, 6, 7, 8), day=10):
    """Three crops that have the same values, but in different months, so that only periods tell them apart."""
    random = np.random.default_rng(year)
    names = []
    for month in months:
        is_green = (month - 3) // 2 % 3 == COVERS
        pixels = np.where(is_green, [[[500]], [[4000]]], [[[1500]], [[2000]]]) + random.normal(0, 30, (2, 20, 30))
        names.append(write(f"{year}-{month:02}-{day}.tif", pixels.astype("u2"), ["red", "nir"]))
    return names


def test_an_area_cuts_any_image_to_its_box_and_sites_outside_still_train():
    scene = write("scene.tif", (1000 * (COVERS + 1) + PIXELS % 50).astype("u2"))
    area = district((12, 5, 4), (22, 7, 3))
    labels, result = classify("mindist", scene, "--training", sites(), "--area", area)
    expected = np.full((5, 13), 255)
    expected[:4, :4] = 2
    expected[2:, 10:] = 3
    assert np.array_equal(labels, expected) and len(result["classes"]) == 3
    with rasterio.open("out.tif") as image:
        assert image.transform == from_origin(WEST + 12 * 30, NORTH - 5 * 30, 30, 30)
    with isoclass.open(scene, area=area) as source:
        assert np.array_equal(isoclass.MinDist().fit(source, "sites.geojson").predict(source), expected)

    assert "reaches beyond" in run("kmeans", scene, "part.tif", "--area", district((25, 5, 9))).stderr
    assert "does not overlap" in refusal("kmeans", scene, "no.tif", "--area", district((50, 5, 9)))
    assert "is a raster" in refusal("kmeans", scene, "no.tif", "--area", scene)
    assert "no scene reaches" in refusal("composite", scene, "no.tif", "--area", area)


def test_the_report_and_the_counts_are_of_the_area_alone():
    names, _, values = made_season([0, 10, 20], cloud=0.6)
    area = district((2, 2, 10), (20, 8, 5))
    inside = np.zeros((20, 30), bool)
    inside[2:12, 2:12] = inside[8:13, 20:25] = True
    result = report("composite", *names, "out.tif", *MASKS, "--area", area, "--count", "seen.tif", "--memory", "1K")
    is_clear = ~np.isnan(values[:, 0])
    assert [scene["clear"] for scene in result["scenes"]] == pytest.approx(100 * is_clear[:, inside].mean(axis=1))
    assert result["never_seen_percent"] == pytest.approx(100 * (~is_clear.any(axis=0))[inside].mean())
    assert np.array_equal(read("seen.tif")[0], np.where(inside, is_clear.sum(axis=0), 65535)[2:13, 2:25])

    # Values that follow several masks are meant for the clouds, and not for the polygons.
    run("composite", *names, "masked.tif", "--mask", area, *MASKS)
    np.testing.assert_array_equal(true_values("masked.tif")[:, 2:13, 2:25], true_values("out.tif"))


def moved_item(day, columns):
    """A STAC item of the made ground, so many pixels of 30 m further east."""
    safe = made.sentinel2(date=f"202306{day}")
    for path in Path(safe).rglob("*.tif"):
        with rasterio.open(path, "r+") as image:
            image.transform = from_origin(WEST + 30 * columns, NORTH, *image.res)
            bounds = transform_bounds(image.crs, "EPSG:4326", *image.bounds)
    item = made.stac_item(safe, datetime=f"2023-06-{day}T15:48:19Z")
    with made.editing(item) as content:
        content["bbox"] = list(bounds)
    return item


def test_a_scene_that_misses_the_area_is_opened_only_for_its_sites():
    items = [moved_item("05", 0), moved_item("10", 300), moved_item("15", 600)]
    for path in Path(items[2]).parent.rglob("*.tif"):
        path.write_bytes(b"damaged")
    far_sites = [(square(300 + 20 * at + 2, 2, 16), {"class": name}) for at, name in enumerate("abc")]
    words = ["--composite", "median", "--bands", "red,nir", "--area", district((0, 0, 60, 30))]
    labels, result = classify("mindist", items, *words, "--training", write_sites("far.geojson", far_sites))
    assert np.array_equal(labels[::3, ::3], made.EXPECTED[:30]) and len(result["scenes"]) == 1


def test_a_grid_is_taken_from_another_raster():
    like = write("like.tif", np.zeros((5, 20), "u1"), transform=from_origin(WEST - 120, NORTH - 15, 60, 60))
    scene = write("scene.tif", PIXELS)
    expected = np.full((2, 5, 20), np.nan)
    expected[:, :, 2:17] = PIXELS[:, 1:11:2, 1::2]
    run("composite", scene, "out.tif", "--like", like)
    np.testing.assert_array_equal(true_values("out.tif"), expected)
    with isoclass.open(scene, like=like) as source:
        np.testing.assert_array_equal(source.read_window(source.extent), expected)
    elsewhere = write("elsewhere.tif", PIXELS, transform=from_origin(WEST + 9000, NORTH, 30, 30))
    assert "no scene reaches" in refusal("composite", scene, "no.tif", "--like", elsewhere)
    assert "does not overlap" in refusal("kmeans", scene, "no.tif", "--like", elsewhere)


def heights_in_degrees():
    """A layer in longitude and latitude that holds its own easting, in pixels of the made grid."""
    (west,), (north,) = transform("EPSG:32618", "EPSG:4326", [WEST - 300], [NORTH + 300])
    grid = from_origin(west, north, 0.0004, 0.0004)
    longitudes, latitudes = rasterio.transform.xy(grid, *np.indices((40, 50)))
    eastings, _ = transform("EPSG:4326", "EPSG:32618", np.ravel(longitudes), np.ravel(latitudes))
    columns = (np.reshape(eastings, (40, 50)) - WEST) / 30
    return write("dem.tif", columns.astype("f4"), ["height"], crs="EPSG:4326", transform=grid)


def test_further_layers_and_ordinary_stacks_are_warped_from_any_crs():
    names, _, values = made_season([0, 10, 20], cloud=0)
    dem = heights_in_degrees()
    assert report("composite", *names, "out.tif", "--with", dem)["bands"] == ["band1", "band2", "height"]
    merged = true_values("out.tif")
    np.testing.assert_array_equal(merged[:2], by_numpy("median", values))
    assert np.abs(merged[2] - (np.arange(30) + 0.5)).max() < 0.65  # Half of one of its own pixels is 0.6.
    with isoclass.open(dem, names[0]) as stack:
        assert np.array_equal(stack.read_window(stack.extent)[0], merged[2])

    words = ["--composite", "percentiles", "--with", dem, "--training", sites(), "--save-signatures", "model.json"]
    labels, _ = classify("maxlik", names, *words)
    assert np.array_equal(classify("maxlik", names, "--signatures", "model.json", "--with", dem)[0], labels)
    assert "--with" in refusal("maxlik", *names, "no.tif", "--signatures", "model.json", status=2)


@pytest.mark.parametrize("crs", ["EPSG:4326", "UTM"])
def test_scenes_on_both_sides_of_180_degrees_make_one_small_grid(crs):
    names = []
    for value, longitude, zone in (1, 179.993, "EPSG:32660"), (3, -179.9995, "EPSG:32601"):
        profile = {"crs": "EPSG:4326", "transform": from_origin(longitude, 10, 0.00025, 0.00025)}
        if crs == "UTM":
            (x,), (y,) = transform("EPSG:4326", zone, [longitude], [10])
            profile = {"crs": zone, "transform": from_origin(x, y, 30, 30)}
        names.append(write(f"{value}.tif", np.full((20, 30), value, "u2"), **profile))
    run("composite", *names, "out.tif", "--nodata", "none")
    middle_row = true_values("out.tif")[0, 10]
    assert len(middle_row) < 70 and {1, 3} <= set(middle_row)
    assert (np.diff(middle_row[~np.isnan(middle_row)]) >= 0).all()


@pytest.mark.parametrize(("method", "rule"), [("mixture", "month"), ("maxlik", "61d"), ("mindist", "quarter")])
def test_a_model_applies_to_another_year_with_no_further_option(method, rule):
    words = ["--composite", rule, "--training", sites(), "--save-signatures", "model.json"]
    trained, result = classify(method, crops(2023), *words)
    assert np.array_equal(trained, COVERS + 1)
    later = crops(2024, day=12) + crops(2024, months=[11])
    labels, applied = classify(method, later, "--signatures", "model.json")
    assert np.array_equal(labels, trained)
    assert applied["periods"] == result["periods"] and applied["dates"].startswith("2024")
    with rasterio.open("out.tif") as image:
        assert image.tags()["ISOCLASS_COMPOSITE"] == f"{rule} {applied['dates']}"
        assert image.tags()["ISOCLASS_DATE"].startswith("2024-03-12 2024-04-12")


@pytest.mark.parametrize(
    ("dates", "merged"),
    [
        ("2024", "2024-03-01/2024-05-31"),
        ("2024/", "2024-03-01/2024-05-31"),
        ("2024-03/2024-06", "2024-03-01/2024-06-30"),
    ],
)
def test_a_year_chooses_among_a_models_seasons_and_shorter_dates_replace_them(dates, merged):
    scenes = crops(2023) + crops(2024)
    run("train", *scenes, "model.json", "--composite", "median", "--dates", "2023-03/2023-05", "--training", sites())
    assert classify("mindist", scenes, "--signatures", "model.json", "--dates", dates)[1]["dates"] == merged


@pytest.mark.filterwarnings("ignore:.*training pixels a class")
def test_signatures_carry_over_between_scenes_and_written_composites():
    run("composite", *crops(2023), "2023.tif", "--composite", "month")
    run("train", "2023.tif", "model.json", "--training", sites())
    later = crops(2024)
    run("composite", *later, "2024.tif", "--composite", "month")
    for inputs in later, "2024.tif":
        assert np.array_equal(classify("mindist", inputs, "--signatures", "model.json")[0], COVERS + 1)
    model = isoclass.MinDist().fit("2023.tif", "sites.geojson")
    assert np.array_equal(model.predict(later), COVERS + 1)

    def refused(*inputs, status=1):
        return refusal("mindist", *inputs, "no.tif", "--signatures", "model.json", status=status)

    run("composite", *crops(2025, months=range(4, 10)), "shifted.tif", "--composite", "month")
    assert "red_2023-03" in refused("shifted.tif")
    assert "another time of the year" in refused(*crops(2026, months=[11, 12]))
    assert "--dates 2023-03-01/2023-08-31" in refused(*crops(2023), *later, status=2)
    assert "--composite month" in refused(*later, "--composite", "median", status=2)

    document = json.loads(Path("model.json").read_text())
    document["band_details"][0]["dates"] = "March"
    Path("model.json").write_text(json.dumps(document))
    assert "not a usable signature file" in refused(*later)


def test_a_supervised_median_of_a_long_season_mentions_the_other_rules():
    words = ["--composite", "median", "--training", sites()]
    assert "--composite percentiles" in str(classify("mindist", crops(2023), *words)[1]["messages"])
    assert "percentiles" not in str(
        classify("mindist", crops(2023), *words, "--dates", "2023-03/2023-05")[1]["messages"]
    )


def test_every_command_that_takes_an_image_takes_a_composite():
    scenes = crops(2023)
    words = ["--composite", "quarter", "--area", district((0, 0, 30, 15))]
    points = write_sites("seeds.geojson", [({"type": "Point", "coordinates": [WEST + 45, NORTH - 45]}, {"class": "a"})])
    for command, own in {
        "scale": ["scale.tif"],
        "pca": ["pca.tif", "--save-transform", "axes.json"],
        "train": ["model.json", "--training", sites()],
        "validate": ["--training", sites()],
        "grow": ["grow.tif", "--seeds", points],
        "nclasses": ["--minmaxcl", "2,4"],
        "isodata": ["isodata.tif", "--sample", "all"],
    }.items():
        assert report(command, *scenes, *own, *words)["periods"] == 3
    run("pca", *crops(2024), "later.tif", "--transform", "axes.json")
    assert np.abs(read("later.tif")[0, :15] - read("pca.tif")[0]).max() < 400


def test_cloudy_stacks_and_neighbouring_scenes_are_told_of_composites():
    beside = write("east.tif", PIXELS, transform=from_origin(WEST + 30 * 25, NORTH, 30, 30))
    assert "--composite median" in refusal("kmeans", write("west.tif", PIXELS), beside, "out.tif")
    dates = [made.landsat(date=f"2023060{day}", cloud=day - 1 == made.TRUTH) for day in (1, 2)]
    assert "--composite" in run("kmeans", *dates, "out.tif").stderr


def test_a_scene_outside_the_area_must_compare_with_the_others_to_train():
    inside = write("S2A_MSIL2A_20230601.tif", PIXELS)
    outside = write("S2A_MSIL1C_20230606.tif", PIXELS, transform=from_origin(WEST + 3000, NORTH, 30, 30))
    words = ["--composite", "median", "--area", district((0, 0, 10))]
    far_sites = write_sites("far.geojson", [(square(1, 1, 8), {"class": "a"}), (square(101, 1, 8), {"class": "b"})])
    assert "one level" in refusal("mindist", inside, outside, "out.tif", *words, "--training", far_sites)
    run("mindist", inside, outside, "out.tif", *words, "--training", sites())


def test_ground_beyond_a_product_is_not_cloud():
    cloud = np.zeros_like(made.CLOUD)
    cloud[:, :5] = True
    wider = write("wider.tif", np.ones((made.SIDE, 3 * made.SIDE), "u1"))
    with isoclass.open(made.landsat(cloud=cloud), like=wider) as scene:
        assert scene.read(scene.extent).tallies["cloud"] == cloud.sum()


def test_the_share_of_cloud_is_that_of_the_area_and_not_of_its_box():
    cloud = np.zeros_like(made.CLOUD)
    cloud[:10, :10] = True
    with isoclass.open(made.landsat(cloud=cloud), area=district((0, 0, 10), (40, 40, 10))) as scene:
        assert cloud_share(scene) == 0.5
