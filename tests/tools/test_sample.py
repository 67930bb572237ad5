"""Samples: how they are drawn, what they hide, and which ground their estimates are for."""

import csv
from pathlib import Path

import numpy as np
import pytest
from map_support import by_id, plain_map, points
from support import NORTH, WEST, refusal, report, run, square, write, write_sites

PIXEL_HECTARES = 0.09
WEST_HALF = ("--window", "0,0,50,100")
COVERS = np.ones((100, 100), np.uint8)
COVERS[:, :30] = 2
COVERS[:10] = 3


def drawn(*words, ids=COVERS, truth=None):
    """Draw a sample of map.tif, and return its rows with the true classes filled in."""
    run("sample", plain_map("map.tif", ids), "s.csv", *words)
    rows = list(csv.DictReader(Path("s.csv").read_text().splitlines()))
    for row in rows:
        row["reference"] = (ids if truth is None else truth)[pixel_of(row)]
    return rows


def pixel_of(row):
    return int((NORTH - float(row["y"])) // 30), int((float(row["x"]) - WEST) // 30)


def saved(rows, path="labelled.csv"):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return path


def true_hectares(ids):
    return pytest.approx({id: PIXEL_HECTARES * np.sum(ids == id) for id in (1, 2, 3)}, rel=1e-5)


def without(rows, *titles):
    return [{title: cell for title, cell in row.items() if title not in titles} for row in rows]


def as_release_0_2_0(rows, frame):
    """Return the rows with the design that release 0.2.0 wrote for a sample of these pixels."""
    return [row | {"stratum": f"s{row['reference']}", "map_share": np.mean(frame == row["reference"])} for row in rows]


@pytest.mark.parametrize("words", [WEST_HALF, ("--mask", "west.geojson")])
def test_a_sample_of_a_part_gives_estimates_for_that_part(words):
    write_sites("west.geojson", [(square(0, 0, 50, 100), {})])
    path = saved(drawn(*words))
    result = report("accuracy", "map.tif", path)
    assert by_id(result, "adjusted_hectares") == true_hectares(COVERS[:, :50])
    assert by_id(result, "hectares") == true_hectares(COVERS[:, :50])
    assert result["frame"] == pytest.approx({"hectares": 450, "percent_of_map": 50})
    assert "only the part that was sampled: 50%" in run("accuracy", "map.tif", path).stdout
    within = report("accuracy", "map.tif", path, *words)
    assert by_id(within, "adjusted_hectares") == true_hectares(COVERS[:, :50])
    assert within["frame"]["percent_of_map"] == 100


def test_a_part_of_the_map_is_assessed_as_far_as_it_was_sampled():
    path = saved(drawn(*WEST_HALF, "--size", 1500))
    inside = report("accuracy", "map.tif", path, "--window", "0,0,50,50")
    assert inside["frame"] == pytest.approx({"hectares": 225, "percent_of_map": 100})
    across = report("accuracy", "map.tif", path, "--window", "0,0,100,50")
    assert across["frame"]["percent_of_map"] == pytest.approx(50, abs=4)
    for row in across["classes"]:
        truth = PIXEL_HECTARES * np.sum(COVERS[:50, :50] == row["id"])
        assert abs(row["adjusted_hectares"] - truth) <= 1.5 * row["adjusted_hectares_ci95"] + 1e-3


@pytest.mark.parametrize("is_old", [False, True])
def test_a_deleted_stratum_is_left_out_of_the_frame(is_old):
    rows = as_release_0_2_0(drawn(), COVERS) if is_old else drawn()
    kept = [row for row in rows if row["reference"] != 2]
    done = run("accuracy", "map.tif", saved(kept))
    assert "warning" in done.stderr and "leave out that 27%" in done.stderr
    result = report("accuracy", "map.tif", "labelled.csv")
    assert by_id(result, "adjusted_hectares") == {1: pytest.approx(567), 2: None, 3: pytest.approx(90)}
    assert is_old or result["sites"]["deleted"] == len(rows) - len(kept)


def test_a_sample_may_be_labelled_from_the_top_but_not_from_the_west():
    rows = drawn()
    result = report("accuracy", "map.tif", saved(rows[:200]))
    assert by_id(result, "adjusted_hectares") == true_hectares(COVERS)
    western = saved([row for row in rows if pixel_of(row)[1] < 50])
    assert "from the top" in refusal("accuracy", "map.tif", western)


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("rename", [str.upper, "pl_{}".format, lambda title: f"PL_{title}"[:10]])
def test_the_design_is_found_under_other_titles(rename, is_old):
    rows = drawn("--size", 300, "--floor", 100)
    rows = as_release_0_2_0(rows, COVERS) if is_old else rows
    other = plain_map("other.tif", np.tile([1, 2, 3, 1], (100, 25)))
    expected = report("accuracy", other, saved(rows), "--by-number")
    renamed = [{title if title in "xy" else rename(title): cell for title, cell in row.items()} for row in rows]
    result = report("accuracy", other, saved(renamed), "--by-number")
    assert result["classes"] == expected["classes"]
    assert by_id(result, "adjusted_hectares") == true_hectares(COVERS)


def test_a_sample_without_its_design_is_refused():
    rows = drawn(*WEST_HALF)
    assert "restore its field stratum" in refusal("accuracy", "map.tif", saved(without(rows, "stratum")))
    bare = saved(without(rows, "stratum", "point"))
    assert "not spread over" in refusal("accuracy", "map.tif", bare)
    result = report("accuracy", "map.tif", bare, *WEST_HALF)
    assert by_id(result, "adjusted_hectares") == true_hectares(COVERS[:, :50]) and not result["messages"]


@pytest.mark.parametrize("window", [(0, 0, 85, 100), (0, 0, 100, 50)])
def test_a_sample_of_a_part_by_release_0_2_0_is_refused_without_that_part(window):
    ids = COVERS if window[2] < 100 else np.tile(COVERS[:10] - 3 + np.arange(100) % 3 + 1, (10, 1))
    words = ("--window", ",".join(map(str, window)))
    frame = ids[: window[3], : window[2]]
    path = saved(as_release_0_2_0(drawn(*words, ids=ids), frame))
    assert "--mask or --window" in refusal("accuracy", "map.tif", path)
    assert by_id(report("accuracy", "map.tif", path, *words), "adjusted_hectares") == true_hectares(frame)


def test_a_changed_or_joined_design_is_refused():
    rows = drawn()
    assert "was changed" in refusal("accuracy", "map.tif", saved([*rows, rows[0] | {"stratum": "iso" + "a" * 40}]))
    assert "joins several" in refusal("accuracy", "map.tif", saved(rows + drawn("--seed", 1, "--overwrite")))


def test_no_field_groups_the_points_by_their_class():
    rows = drawn()
    assert list(rows[0]) == ["point", "reference", "stratum", "x", "y", "longitude", "latitude"]
    seals = [row["stratum"] for row in rows]
    assert len(set(seals)) == len(rows)
    of_one_class = np.array([list(row["stratum"][3:]) for row in rows if row["reference"] == 1])
    assert all(len(set(letters)) > 20 for letters in of_one_class.T)


@pytest.mark.parametrize("floor", [2, 50])
def test_the_sample_is_the_least_that_meets_the_margin(floor):
    shares = np.array([0.82] + [0.02] * 9)
    path = plain_map("map.tif", np.repeat(np.arange(1, 11), (shares * 10_000).round().astype(int)).reshape(100, 100))
    counts = np.array(list(by_id(report("sample", path, "s.csv", "--floor", floor), "points").values()))
    margin = 1.96 * np.sqrt(np.sum(shares**2 * 0.8 * 0.2 / (counts - 1)))
    assert 0.0299 < margin <= 0.03 and counts.min() >= floor


def test_patches_of_a_label_raster_get_no_margins_and_lone_pixels_do():
    plain_map("map.tif", COVERS)
    rows, columns = np.indices(COVERS.shape)
    for side, has_margins in ((1, True), (2, False)):
        truth = write("truth.tif", np.where((rows % 5 < side) & (columns % 5 < side), COVERS, 0))
        assert (report("accuracy", "map.tif", truth)["adjusted_overall_ci95"] is not None) == has_margins


@pytest.mark.parametrize(("first", "nodata", "counted"), [(3, -9, 2), (3, -1, 2), (-1, -9, 3)])
def test_minus_one_is_unchecked_unless_the_map_has_such_a_class(first, nodata, counted):
    path = write("map.tif", np.array([[first, 1, 2]], np.int16), nodata=nodata)
    sites = points("p.geojson", [(column, 0, {"class": label}) for column, label in enumerate([-1, 1, 2])])
    result = report("accuracy", path, sites)
    assert result["overall"] == 1 and result["samples"]["counted"] == counted
    assert result["sites"]["unchecked"] == 3 - counted


def test_every_site_is_accounted_for():
    path = plain_map("map.tif", [[1, 1, 2, 255]])
    sliver = square(2, 0, 0.2)
    shapes = [square(0, 0, 1), square(1, 0, 1), square(1, 0, 1), square(2, 0, 1), square(3, 0, 1), square(9, 9, 1)]
    sites = write_sites("s.geojson", zip([*shapes, sliver], [{"class": label} for label in (1, None, -1, 2, 2, 1, 2)]))
    losses = {"empty": 1, "unchecked": 1, "outside": 1, "no_pixel": 1, "nodata": 1, "deleted": 0}
    assert report("accuracy", path, sites)["sites"] == {"used": 2, "unsure": 0, **losses}
    assert "2 of 7 used; left out are 1 with no class" in run("accuracy", path, sites).stdout


def test_a_replaced_geopackage_keeps_no_log_of_the_old_one():
    run("sample", plain_map("map.tif", COVERS), "s.gpkg")
    Path("s.gpkg-wal").write_bytes(b"edits that a GIS made to the old points")
    run("sample", "map.tif", "s.gpkg", "--overwrite")
    assert [path.name for path in Path().glob("s.*")] == ["s.gpkg"]


def test_a_replaced_shapefile_keeps_nothing_of_the_old_one():
    run("sample", plain_map("map.tif", COVERS), "s.shp")
    Path("s.qix").write_bytes(b"a spatial index of the old points")
    run("sample", plain_map("nowhere.tif", COVERS, crs=None), "s.shp", "--overwrite")
    assert {path.suffix for path in Path().glob("s.*")} == {".shp", ".shx", ".dbf", ".cpg"}
