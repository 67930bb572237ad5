import numpy as np
import pytest
import references
from support import SHORE, SHORE16, centroids, classify, read, real, refusal, rows_of, run, write
from systems import typed_words


def line(*runs):
    """A one-band image from (value, count) pairs."""
    return write("in.tif", np.concatenate([np.full(count, value, np.uint8) for value, count in runs])[None])


def test_case_worked_by_hand():
    # Cells 0 to 2 hold 6, 2 and 10 pixels, and cell 9 holds 2. The average is 5.
    # Cell 1 hands 6/16 of itself down and 10/16 up.
    labels, result = classify("hindu", line((5, 6), (16, 2), (25, 10), (95, 2)), "NLEVBIN=10", "MINMAXCL=1,9")
    assert [each["significance"] for each in result["classes"]] == pytest.approx([6.75 / 5, 11.25 / 5])
    assert centroids(result)[:, 0] == pytest.approx([(30 + 12) / 6.75, (250 + 20) / 11.25])
    assert labels[0].tolist() == [1] * 6 + [2] * 14


def agrees_with_plain_python(inputs, width, *words):
    labels, result = classify("hindu", inputs, f"NLEVBIN={width}", "MINMAXCL=1,254", *words)
    pixels = rows_of(*inputs)
    cells, clusters = references.hindu(pixels, width)
    assert result["history"] == [{"width": width, "cells": cells, "clusters": len(clusters)}]
    assert [each["significance"] for each in result["classes"]] == pytest.approx([each[0] for each in clusters])
    assert np.allclose(centroids(result), [each[1] for each in clusters])
    assert np.array_equal(labels.ravel(), references.nearest(pixels, centroids(result))[0])


@pytest.mark.parametrize(("bands", "width"), [([3], 1), ([0, 3, 4], 13), ([0, 1, 2, 3, 4, 5, 3, 1, 4, 0], 40)])
def test_agrees_with_plain_python(bands, width):
    agrees_with_plain_python([write("in.tif", read(SHORE)[bands, 200:300, 330:450])], width)


@pytest.mark.parametrize(
    ("pattern", "attempts"), [("etm_olinda/*.tif", [(20, 1486, 37), (30, 615, 12)]), ("tm5_para/*.TIF", [(20, 251, 8)])]
)
def test_real_scenes(pattern, attempts):
    _, result = classify("hindu", real(pattern))
    assert [tuple(each.values()) for each in result["history"]] == attempts
    agrees_with_plain_python(real(pattern), 20)


def test_too_many_retries_wider_then_drops_the_least_significant():
    _, everything = classify("hindu", SHORE, "NLEVBIN=30", "MINMAXCL=1,254")
    _, result = classify("hindu", SHORE)
    strongest = sorted(each["significance"] for each in everything["classes"])[-20:]
    assert sorted(each["significance"] for each in result["classes"]) == strongest
    assert "retrying at width 30" in result["messages"][0] and "least significant" in result["messages"][1]


def test_too_few_retries_narrower():
    peaks = line((2, 50), (12, 1), (22, 40), (200, 1))
    _, result = classify("hindu", peaks, "MINMAXCL=2,5")
    assert [(each["width"], each["clusters"]) for each in result["history"]] == [(20, 1), (10, 2)]
    assert "retrying at width 10" in result["messages"][0]


def test_still_too_few_aborts():
    error = refusal("hindu", line((2, 50), (12, 1), (22, 40), (200, 1)), "out.tif", "PRINT=report.txt", status=3)
    assert "1 clusters at width 20 and 2 clusters at width 10" in error and "NLEVBIN" in error


def test_a_histogram_that_outgrows_memory_is_rebuilt_then_given_up():
    expected, _ = classify("hindu", SHORE, "NLEVBIN=30")
    labels, result = classify("hindu", SHORE, "NLEVBIN=5,5,30", "--memory", "1M")
    assert "outgrew --memory" in result["messages"][0] and np.array_equal(labels, expected)
    assert "even at width 6" in refusal("hindu", SHORE, "new.tif", "NLEVBIN=5,5,6", "--memory", "1M", status=3)


def test_widths_must_be_in_order():
    assert "minimum <= initial <= maximum" in refusal("hindu", SHORE, "out.tif", "NLEVBIN=10,20,30", status=2)


def test_bytes_count_however_they_are_stored():
    expected, _ = classify("hindu", SHORE)
    assert np.array_equal(classify("hindu", write("float.tif", read(SHORE).astype("f4")))[0], expected)


@pytest.mark.parametrize(
    "pattern", [None, "l8_224078/*.TIF", "l8_cloudy_allbands/l8_B[1-7].tif", "l8_elkton/L8-B[1-7]-*"]
)
def test_the_refusal_of_other_data_gives_a_command_that_works(pattern):
    error = refusal("hindu", *(real(pattern) if pattern else [SHORE16]), "out.tif")
    words = typed_words(error.partition("first run: isoclass ")[2])
    run(*words)
    assert 5 <= len(classify("hindu", words[-1])[1]["classes"]) <= 20


def test_scale_maps_percentiles_onto_1_to_255():
    pixels = read(SHORE16).astype("f4") / 10_000
    pixels[2, :9] = np.nan
    run("scale", write("in.tif", pixels, names=list("abcdef")), "byte.tif")
    low, high = np.percentile(pixels[:, 9:].astype(float), [0.1, 99.9], axis=(1, 2))[..., None, None]
    expected = np.clip(1 + 254 * (pixels[:, 9:] - low) / (high - low), 1, 255)
    scaled = read("byte.tif")
    assert not scaled[:, :9].any() and np.abs(scaled[:, 9:] - expected).max() <= 0.5 + 1e-9
    assert classify("hindu", "byte.tif")[1]["bands"] == list("abcdef")
