"""The sense of a mask: what its name hints at, what its contents show, and what the user says."""

import numpy as np
import pytest
from map_support import by_id, named_map, own_map, plain_map
from support import refusal, report, square, write, write_sites

import isoclass


def kept(*words):
    """Return the columns that the masks keep of a map of four pixels."""
    result = report("area", plain_map("map.tif", [[1, 2, 3, 4]]), *words)
    return [code - 1 for code in by_id(result, "population")]


def refused(*words, status=1):
    return refusal("area", plain_map("map.tif", [[1, 2, 3, 4]]), *words, status=status)


@pytest.mark.parametrize("name", ["QA_PIXEL_clear", "SCL_clear", "cloud_free", "no_clouds", "fields"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_a_mask_that_marks_clear_ground_is_plain(name, dtype):
    assert kept("--mask", write(f"{name}.tif", np.array([[0, 1, 1, 0]], dtype))) == [1, 2]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("CLM", [0, 1, 1, 0]),
        ("cloud_mask", [0, 1, 1, 0]),
        ("s2cloudless", [0, 1, 1, 0]),
        ("cloud_free", [0, 1, 1, 70]),
        ("QA_PIXEL_mask", [0, 1, 1, 0]),
        ("QA60", [0, 1, 1, 0]),
        ("SCL", [0, 1, 1, 70]),
        ("HLS.S30.Fmask", [2, 1, 1, 4]),
    ],
)
def test_a_mask_of_doubtful_sense_is_refused_until_it_is_given(name, values):
    mask = write(f"{name}.tif", np.uint16([values]))
    assert "--mask-values" in refused("--mask", mask)
    assert kept("--mask", mask, "--mask-values", 1) == [1, 2]


@pytest.mark.parametrize(
    ("typed", "columns"), [("0-0.4", [1, 2]), ("-5--1", [0]), ("-3-0,41", [0, 1, 3]), ("0.4", [2]), ("1 - 50", [3])]
)
def test_ranges_of_values(typed, columns):
    assert kept("--mask", write("m.tif", np.float32([[-3, 0, 0.4, 41]])), "--mask-values", typed) == columns


def test_the_classes_of_a_map_may_be_named():
    ours = own_map("covers.tif", [[1, 2, 3, 2]], ["Water", "bare soil", "forest"])
    theirs = named_map("theirs.tif", [[11, 41, 42, 11]], {11: "water", 41: "Forest", 42: "forest"})
    assert kept("--mask", ours, "--mask-values", "Bare Soil") == [1, 3]
    assert kept("--mask", ours, "--mask-values", "water, 3") == [0, 2]
    assert kept("--mask", theirs, "--mask-values", "forest") == [1, 2]
    assert "Water, bare soil" in refused("--mask", ours, "--mask-values", "sand")
    assert "as numbers" in refused("--mask", write("m.tif", np.uint8([[0, 1, 2, 3]])), "--mask-values", "sand")
    farm = write_sites("farm.geojson", [(square(0, 0, 2), {})])
    assert "give numbers" in refused("--mask", farm, "--mask-values", "sand", status=2)


def test_a_range_is_reported_as_typed_and_must_rise():
    mask = write("m.tif", np.uint8([[0, 1, 2, 3]]))
    assert "lower end" in refused("--mask", mask, "--mask-values", "3-1", status=2)
    assert report("area", "map.tif", "--mask", mask, "--mask-values", "0-1,3")["mask_values"] == ["0-1", 3]


@pytest.mark.parametrize("values", [range(41), [range(41)], [(0, 40)], [0, (39.5, 40)]])
def test_ranges_in_python(values):
    mask = write("cloud.tif", np.uint8([[0, 40, 41, 99]]))
    with isoclass.open(write("image.tif", np.uint8([[5, 6, 7, 8]])), mask=mask, mask_values=values) as scene:
        assert scene.read(scene.extent).valid.tolist() == [True, True, False, False]


def test_a_value_that_is_asked_for_is_kept_though_declared_nodata():
    assert kept("--mask", write("CLM.tif", np.uint8([[0, 1, 1, 0]]), nodata=0), "--mask-values", 0) == [0, 3]


def test_zero_is_the_outside_of_polygons():
    clouds = write_sites("clouds.geojson", [(square(0, 0, 1), {})])
    farm = write_sites("farm.geojson", [(square(0, 0, 3), {})])
    assert "--mask-values 0" in refused("--mask", clouds)
    assert kept("--mask", clouds, "--mask-values", 1) == [0]
    assert kept("--mask", farm, "--mask", clouds, "--mask-values", 0) == [1, 2]
    assert kept("--mask", clouds, "--mask-values", 0, "--mask", farm, "--mask-values", 0) == [3]
    assert "right after" in refused("--mask", clouds, "--mask", farm, "--mask-values", 0, status=2)
    assert "0 for outside" in refused("--mask", farm, "--mask-values", 4, status=2)


@pytest.mark.parametrize("features", [[], [(square(50, 50, 1), {})]])
def test_clouds_that_miss_the_image_mask_nothing(features):
    assert kept("--mask", write_sites("clouds.geojson", features), "--mask-values", 0) == [0, 1, 2, 3]


def test_indices_called_pvi_and_tci_are_data_and_pictures_are_not():
    pixels = np.random.default_rng(0).integers(1, 100, (3, 20, 20), np.uint8)
    indices = write("indices.tif", pixels, ["NDVI", "PVI", "TCI"])
    assert len(report("kmeans", indices, write("S2A_PVI.tif", pixels[0] / 100), "out.tif")["bands"]) == 4
    assert "picture" in refusal("kmeans", indices, write("PVI.tif", pixels), "new.tif")
