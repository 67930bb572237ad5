import csv
import json

import numpy as np
import pytest
from map_support import by_id, own_map, plain_map, points, table
from rasterio.transform import from_origin
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from support import NORTH, WEST, classify, refusal, report, run, square, write, write_sites

# Congalton (1991), and table 8 of Olofsson and others (2014). Rows are the map.
CONGALTON = [[65, 4, 22, 24], [6, 81, 5, 8], [0, 11, 85, 19], [4, 7, 3, 90]]
OLOFSSON = [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]]


def assess(matrix, pixels, width, step=1):
    """The report of a map with so many pixels in each class, and a label at every `step`th to give this matrix."""
    ids = np.repeat(np.arange(1, 5, dtype=np.uint8), pixels)
    truth = np.zeros_like(ids)
    for start, row in zip(np.cumsum([0, *pixels]), matrix):
        truth[start : start + step * sum(row) : step] = np.repeat(np.arange(1, 5), row)
    paths = [write(path, each.reshape(-1, width)) for path, each in (("map.tif", ids), ("truth.tif", truth))]
    result = report("accuracy", *paths)
    assert result["matrix"] == matrix
    return result, lambda key: [each[key] for each in result["classes"]]


def test_congaltons_table():
    result, column = assess(CONGALTON, [200] * 4, 40)
    assert (result["overall"], result["kappa"]) == pytest.approx((0.74, 0.65), abs=0.005)
    assert column("users") == pytest.approx([0.57, 0.81, 0.74, 0.87], abs=0.005)
    assert column("producers") == pytest.approx([0.87, 0.79, 0.74, 0.64], abs=0.005)


def test_olofssons_table():
    result, column = assess(OLOFSSON, [200_000, 150_000, 3_200_000, 6_450_000], 4000, step=2)
    assert column("adjusted_hectares") == pytest.approx([21158, 11686, 285770, 581386], abs=0.5)
    assert column("adjusted_hectares_ci95") == pytest.approx([6158, 3756, 15510, 16282], abs=0.5)
    assert (result["adjusted_overall"], result["adjusted_overall_ci95"]) == pytest.approx((0.947, 0.0185), abs=0.0005)
    assert column("users") == pytest.approx([0.88, 0.733, 0.927, 0.963], abs=0.0005)
    assert column("users_ci95") == pytest.approx([0.07, 0.10, 0.04, 0.02], abs=0.005)
    assert column("adjusted_producers") == pytest.approx([0.749, 0.847, 0.935, 0.962], abs=0.0005)
    errors = np.array(column("adjusted_producers_ci95")) / 1.96
    assert errors == pytest.approx([0.109, 0.13, 0.0175, 0.00937], rel=0.003)


def test_against_scikit_learn_in_many_blocks():
    random = np.random.default_rng(3)
    truth = random.choice([0, 11, 300, 2100], (130, 140))
    on_map = truth.repeat(2, 0).repeat(2, 1)  # the reference is coarser
    ids = np.where(random.random(on_map.shape) < 0.7, on_map, random.choice([-1, 0, 11, 300, 2100], on_map.shape))
    paths = (
        write("map.tif", ids.astype(np.int16), nodata=-1, tiled=True, blockxsize=32, blockysize=32),
        write("truth.tif", truth.astype(np.float32), nodata=-9, transform=from_origin(WEST, NORTH, 60, 60)),
    )
    result = report("accuracy", *paths, "--memory", "1M", "--background", "none")
    pairs = ids[ids >= 0], on_map[ids >= 0]
    assert result["matrix"] == confusion_matrix(*pairs).tolist()
    assert result["kappa"] == pytest.approx(cohen_kappa_score(*pairs))
    assert list(by_id(result, "users")) == [0, 11, 300, 2100]


def test_unclassified_is_an_error_and_nodata_is_left_out():
    paths = plain_map("map.tif", [[1, 1, 0, 2, 2, 255]]), write("truth.tif", np.array([[1, 2, 1, 2, 2, 2]], np.uint8))
    result = report("accuracy", *paths)
    assert (result["matrix"], result["rows"]) == ([[1, 1], [0, 2], [1, 0]], ["1", "2", "unclassified"])
    assert result["overall"] == 0.6 and result["samples"] == {"counted": 5, "unclassified": 1, "nodata": 1}
    assert result["kappa"] == pytest.approx(cohen_kappa_score([1, 1, 0, 2, 2], [1, 2, 1, 2, 2]))
    assert by_id(result, "adjusted_hectares") == pytest.approx({1: 0.18, 2: 0.27})
    assert result["classes"][0]["adjusted_hectares_ci95"] is None and "only one sample" in "".join(result["messages"])
    rows = list(csv.DictReader(run("accuracy", *paths, "--csv").stdout.splitlines()))
    assert [(row["reference 1"], row["overall"]) for row in rows] == [("1", "0.6"), ("0", "0.6"), ("1", "0.6")]


def test_every_point_counts_and_polygons_count_by_pixel():
    path = plain_map("map.tif", [[1, 2], [1, 1]])
    x, y = WEST + 10, NORTH - 10
    assert report("accuracy", path, table(f"x,y,class\n{x},{y},1\n{x},{y},1\n{x},{y},2\n"))["matrix"] == [
        [2, 1],
        [0, 0],
    ]
    result = report("accuracy", path, write_sites("sites.geojson", [(square(0, 0, 2), {"class": 1})]))
    assert result["matrix"] == [[3, 0], [1, 0]]


def test_a_class_without_samples_is_left_out_of_the_estimates():
    sites = points("sites.geojson", [(0, 0, {"class": 1}), (1, 0, {"class": 1})])
    result = report("accuracy", plain_map("map.tif", [[1, 1, 1, 2]]), sites)
    assert by_id(result, "adjusted_hectares") == {1: pytest.approx(0.27), 2: None}
    assert by_id(result, "users") == {1: 1.0, 2: None}
    assert "leave out that 25% of the map" in "".join(result["messages"])


@pytest.mark.parametrize(
    ("classes", "words", "right", "warning"),
    [
        ([(None, "Water"), (None, "bare_soil"), (None, "town")], [], 3, None),
        ([(1, None), (2, None), (3, None)], [], 3, None),
        ([(3, "water"), (1, "bare soil"), (2, "town")], [], 3, None),
        ([(2, "water"), (1, "bare soil"), (3, "snow")], [], 2, "class snow is not on the map"),
        ([(1, "water"), (2, "bare soil"), (3, "snow")], [], 2, "3 is 'snow' there and 'town' on the map"),
        ([(1, "water"), (2, "bare soil"), (3, "built-up")], ["--by-number"], 3, None),
        ([(1, "eau"), (2, "sol"), (3, "ville")], [], 3, "matched by number"),
        ([(1, None), (2, None), (8, None)], [], 2, "class 8 is not on the map"),
    ],
)
def test_reference_classes_find_the_maps(classes, words, right, warning):
    path = own_map("map.tif", [[1, 2, 3]], ["water", "bare soil", "town"])
    features = [(column, 0, {"class": number, "name": name}) for column, (number, name) in enumerate(classes)]
    done = run("accuracy", path, points("sites.geojson", features), "--json", *words)
    result = json.loads(done.stdout)
    assert np.trace(result["matrix"]) == right and np.shape(result["matrix"]) == (6 - right, 6 - right)
    assert warning in done.stderr if warning else not done.stderr


def test_class_zero_is_followed():
    sites = points("sites.geojson", [(column, 0, {"class": column}) for column in range(3)])
    image = write("image.tif", np.array([[10, 50, 90]], np.uint8))
    assert classify("mindist", image, "--training", sites)[0].tolist() == [[1, 2, 3]]
    for path in ("out.tif", write("other.tif", np.array([[0, 1, 2]], np.uint8), nodata=255)):
        assert report("accuracy", path, sites)["matrix"] == np.eye(3).tolist()


def test_a_wide_matrix_fits_the_page():
    path = plain_map("map.tif", np.arange(1, 61).repeat(2)[None])
    text = run("accuracy", path, path).stdout
    assert max(map(len, text.splitlines())) <= 100 and text.count("map \\ reference") == 3


def test_refusals():
    path = plain_map("map.tif", [[1, 255]])
    assert "has none of them" in refusal("accuracy", path, points("a.geojson", [(0, 0, {"class": "water"})]))
    assert "labels no valid pixel" in refusal("accuracy", path, points("b.geojson", [(1, 0, {"class": 1})]))
    assert "does not overlap" in refusal("accuracy", path, points("c.geojson", [(90, 90, {"class": 1})]))


@pytest.mark.parametrize(("first_label", "is_explained"), [(1, True), (2, False)])
def test_a_margin_of_zero_is_explained(first_label, is_explained):
    path = plain_map("map.tif", [[1] * 10 + [2] * 10])
    labels = {0: first_label, 3: 1, 6: 1, 12: 2, 15: 2}
    rows = [f"{WEST + 30 * column + 15},{NORTH - 15},{label}\n" for column, label in labels.items()]
    text = run("accuracy", path, table("x,y,class\n" + "".join(rows))).stdout
    assert ("A margin of 0" in " ".join(text.split())) == is_explained


def test_a_sample_that_nobody_labelled_names_the_field_to_fill_in():
    path = plain_map("map.tif", [[1] * 10 + [2] * 10])
    run("sample", path, "points.csv", "--size", 6)
    assert "fill in the field reference" in refusal("accuracy", path, "points.csv")
