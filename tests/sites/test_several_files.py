"""Training sites from several files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from farmland import fields, point, site_labels, write_points
from rasterio.warp import transform
from support import GRID, classify, read, refusal, report, run, write, write_sites

import isoclass

NAMES = {1: "rye", 2: "oats", 3: "flax"}
PIXELS, TRUTH, SITES = fields(noise=4)
FIXES = [(row, 1, int(TRUTH[row, 1])) for row in range(1, 120, 10)]
NAMED_FIXES = [(row, column, NAMES[label].title()) for row, column, label in FIXES]


@pytest.fixture(autouse=True)
def image(in_scratch_folder):
    write("in.tif", PIXELS.astype("f4"))


def polygons(attributes_of=lambda label: {"class": label}):
    return write_sites("sites.geojson", [(shape, attributes_of(known["class"])) for shape, known in SITES])


def named_polygons():
    return polygons(lambda label: {"class_id": label * 10, "name": NAMES[label]})


def training(*paths):
    return [word for path in paths for word in ("--training", path)]


def trained_classes(*words):
    run("train", "in.tif", "out.json", "--overwrite", *words)
    return json.loads(Path("out.json").read_text())["classes"]


def counts(*words):
    return {(entry["id"], entry["name"]): entry["count"] for entry in trained_classes(*words)}


def expected_count(label):
    return 12 * 64 + sum(fix[2] == label for fix in FIXES)


@pytest.mark.parametrize("kind", ["polygons", "raster"])
def test_two_files_train_as_one_would_in_either_order(kind):
    points = [(point(column, row), {"class": label}) for row, column, label in FIXES]
    expected = trained_classes("--training", write_sites("all.geojson", SITES + points))
    paths = [polygons(), write_points("fixes.csv", FIXES)]
    if kind == "raster":
        paths[0] = write("sites.tif", site_labels(TRUTH))
    assert trained_classes(*training(*paths)) == expected
    assert trained_classes(*training(*paths[::-1], paths[0])) == expected


def test_a_name_means_the_number_that_has_it_and_a_new_name_gets_the_next():
    fixes = write_points("fixes.csv", [*NAMED_FIXES, (0, 119, "clover")])
    expected = {(label * 10, name): expected_count(label) for label, name in NAMES.items()} | {(31, "clover"): 1}
    assert counts(*training(named_polygons(), fixes)) == expected


def test_names_are_one_in_any_case():
    paths = polygons(lambda label: {"class": NAMES[label]}), write_points("fixes.csv", NAMED_FIXES)
    assert counts(*training(*paths)) == {(4 - label, name): expected_count(label) for label, name in NAMES.items()}


def test_classes_that_cannot_be_paired_are_refused():
    def complaint(*paths):
        return refusal("train", "in.tif", "out.json", *training(*paths))

    by_name = write_points("names.csv", NAMED_FIXES)
    assert "unknown which are the same" in complaint(polygons(), by_name)
    assert "unknown which are the same" in complaint(write("sites.tif", site_labels(TRUTH)), by_name)
    for other in "10,oats", "7,rye":
        clash = write_points("clash.csv", [(1, 1, other), (2, 2, "30,flax")], "class_id,name")
        assert "sites.geojson has class 10 as 'rye', but clash.csv has" in complaint(named_polygons(), clash)
    alike = polygons(lambda label: {"class_id": label, "name": NAMES[min(label, 2)]})
    assert "could be any of 2, 3" in complaint(alike, write_points("oats.csv", [(1, 1, "oats")]))


def test_a_pixel_that_two_files_disagree_on_is_left_out_and_every_site_is_accounted_for():
    fixes = write_points("fixes.csv", [*FIXES, (6, 6, TRUTH[6, 6] % 3 + 1)])
    _, result = classify("mindist", "in.tif", *training(polygons(), fixes))
    account = result["training_sites"]
    assert account["pixels_lost"] == {"contested": 1}
    assert sum(row["sites_used"] for row in account["classes"]) == len(SITES) + len(FIXES)
    assert sum(row["sites_lost"] for row in account["classes"]) == 1


def test_a_pixel_that_one_file_disputes_is_left_out_whatever_the_others_say():
    row, column, label = FIXES[0]
    disputed = write_points("disputed.csv", [(row, column, label), (row, column, label % 3 + 1)])
    again = shutil.copy(disputed, "again.csv")
    paths = polygons(), disputed, again, write_points("fixes.csv", FIXES[:1])
    assert counts(*training(*paths)) == counts(*training("sites.geojson"))
    _, result = classify("mindist", "in.tif", *training(*paths))
    assert result["training_sites"]["pixels_lost"] == {"contested": 1}


def test_each_option_goes_to_the_files_that_it_can_be_meant_for():
    sites = polygons(lambda label: {"crop": label, "class": 9})
    lines = ["x,y,class"]
    for row, column, label in FIXES:
        x, y = point(column, row)["coordinates"]
        (x,), (y,) = transform(GRID["crs"], "EPSG:3857", [x], [y])
        lines.append(f"{x},{y},{label}")
    Path("fixes.csv").write_text("\n".join(lines))
    blank = write("blank.tif", np.full(TRUTH.shape, 7, "u1"))
    options = "--field", "crop", "--sites-crs", "EPSG:3857", "--layer", "sites", "--background", 7
    found = counts(*training(sites, "fixes.csv", blank), *options)
    assert found == {(label, ""): expected_count(label) for label in NAMES}

    for option in ("--field", "crops"), ("--layer", "other"), ("--background", 7):
        complaint = refusal("train", "in.tif", "x.json", *training(sites, "fixes.csv"), *option, status=2)
        assert f"correct {option[0]}" in complaint


def test_every_file_is_guarded_and_remembered():
    words = training(polygons(), write_points("fixes.csv", FIXES))
    refusal("mindist", "in.tif", "out.tif", *words, "--print", "fixes.csv", "--overwrite", status=None)
    classify("mindist", "in.tif", *words)
    assert "not independent" in run("accuracy", "out.tif", "fixes.csv").stderr


def test_a_suspect_is_named_by_its_own_file_and_row():
    fixes = write_points("fixes.csv", [*FIXES[:2], (1, 50, TRUTH[1, 50] % 3 + 1)])
    (suspect,) = report("validate", "in.tif", *training(polygons(), fixes))["suspects"]
    assert (suspect["file"], suspect["feature"]) == ("fixes.csv", 3)


def test_python_and_batches_take_several():
    labels = site_labels(TRUTH)
    fixes = write_points("in_fixes.csv", FIXES)
    expected, _ = classify("maxlik", "in.tif", *training(polygons(), fixes))
    for sites in [labels, fixes], (Path("sites.geojson"), Path(fixes)):
        assert (isoclass.MaxLik().fit("in.tif", sites).predict("in.tif") == expected).all()
    assert len(isoclass.MaxLik().fit("in.tif", labels.tolist()).classes) == 3
    with pytest.raises(isoclass.IsoclassError, match="`training`"):
        isoclass.MaxLik().fit("in.tif", [])

    shutil.copy("in.tif", "twin.tif")
    shutil.copy(fixes, "twin_fixes.csv")
    run("maxlik", "in.tif", "twin.tif", "{stem}_map.tif", "--each", *training("sites.geojson", "{stem}_fixes.csv"))
    assert (read("twin_map.tif")[0] == expected).all()
