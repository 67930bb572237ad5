import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from map_support import by_id, named_map, own_map, plain_map
from scipy.ndimage import correlate
from support import classify, read, refusal, report, run, write

from isoclass.kernels.relabel import commonest


def expected_majority(ids, size, fill=False):
    classes = np.array([0, *np.setdiff1d(ids, [0, 255])])
    window = np.ones((size, size), int)
    votes = np.array([correlate(((ids == id) & (id > 0)).astype(int), window, mode="constant") for id in classes])
    keeps = ((votes == votes.max(0)) & (classes[:, None, None] == ids)).any(0)
    return np.where(keeps | (ids == 255) | ((ids == 0) & (not fill)), ids, classes[votes.argmax(0)])


@pytest.mark.parametrize(
    ("rows", "words", "centre"),
    [
        ([[1, 1, 9], [1, 5, 9], [1, 9, 3]], [], 1),
        ([[1, 1, 9], [1, 9, 9], [1, 9, 3]], [], 9),  # a tie keeps its own
        ([[4, 4, 2], [4, 9, 2], [4, 2, 2]], [], 2),  # or takes the lowest
        ([[0, 0, 0], [0, 7, 255], [255, 255, 255]], [], 7),
        ([[3, 3, 3], [3, 255, 3], [3, 3, 3]], ["--fill"], 255),
        ([[3, 3, 3], [3, 0, 3], [3, 3, 3]], [], 0),
        ([[0, 0, 0], [0, 0, 0], [0, 0, 3]], ["--fill"], 3),
    ],
)
def test_cases_worked_by_hand(rows, words, centre):
    assert classify("majority", plain_map("map.tif", rows), *words)[0][1, 1] == centre


@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=70), elements=st.sampled_from([0, 1, 2, 254, 255])),
    st.sampled_from([3, 11, 13]),  # 11 is the last whose scores fit a byte
    st.booleans(),
)
def test_the_kernel_against_correlation(ids, size, fill):
    padded = np.pad(ids, size // 2, constant_values=255)
    assert np.array_equal(commonest(padded, size, fill), expected_majority(ids, size, fill))


@pytest.mark.parametrize("size", [3, 13])
def test_no_seams_between_blocks_or_windows(size):
    ids = np.random.default_rng(2).choice([0, 1, 2, 3, 40, 255], (300, 290))
    expected = expected_majority(ids, size)
    path = plain_map("map.tif", ids, tiled=True, blockxsize=32, blockysize=32, compress="deflate")
    found, result = classify("majority", path, "--size", size, "--memory", "1M", "--threads", 3)
    assert np.array_equal(found, expected)
    assert result["changed"] == (expected != ids).sum()
    assert by_id(result, "population") == {id: (expected == id).sum() for id in (1, 2, 3, 40)}
    found, _ = classify("majority", path, "--size", size, "--window", "50,2,100,200")
    assert np.array_equal(found, expected[2:202, 50:150])


def test_masked_pixels_do_not_vote():
    mask = write("mask.tif", np.array([[0, 0, 0], [1, 1, 1]], np.uint8))
    found, _ = classify("majority", plain_map("map.tif", [[1, 1, 1], [2, 1, 2]]), "--mask", mask)
    assert found.tolist() == [[255, 255, 255], [2, 2, 2]]


def test_the_legend_is_kept_even_for_a_class_that_goes():
    _, result = classify("majority", own_map("map.tif", [[1, 1, 1], [1, 2, 1]], ["water", "reed"]))
    assert by_id(report("area", "out.tif"), "name") == {1: "water", 2: "reed"}
    assert by_id(result, "population") == {1: 6, 2: 0}


def test_other_programs_codes_are_followed():
    colours = {311: (0, 99, 0), 512: (0, 0, 200)}
    rows = [[311, 311, 512, 512], [311, 512, 512, 512], [311, 311, 512, 9]]
    path = named_map("map.tif", rows, {311: "forest", 512: "lake"}, colours, np.uint16, nodata=9)
    run("majority", path, "out.tif")
    assert read("out.tif")[0].tolist() == [[1, 1, 2, 2], [1, 1, 2, 2], [1, 1, 2, 255]]
    with rasterio.open("out.tif") as image:
        assert [image.colormap(1)[id][:3] for id in (1, 2)] == list(colours.values())
    codes = write("codes.tif", np.array(rows, np.uint16), nodata=9)
    assert report("accuracy", "out.tif", codes)["matrix"] == [[5, 1], [0, 5]]


def test_refusals():
    path = plain_map("map.tif", [[1, 255]])
    assert "odd" in refusal("majority", path, "out.tif", "--size", 4, status=2)
    assert "is an input" in refusal("majority", path, path, "--overwrite")
    assert "no valid pixel" in refusal("majority", path, "out.tif", "--window", "1,0,1,1")
