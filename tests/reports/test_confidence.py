"""plot of a confidence image."""

from pathlib import Path

import numpy as np
import pytest
from support import SHORE, TRAINING, populations, read, refusal, report, run, write


@pytest.mark.parametrize("out", ["sure.svg", "sure.html"])
def test_confidence_is_drawn_in_tenths(out):
    window = "--window", "0,0,90,70"
    run("maxlik", SHORE, "map.tif", "--training", TRAINING, "--confidence", "sure.tif", *window)
    result = report("plot", "sure.tif", out, "--image", SHORE)
    assert populations(result) == np.histogram(read("sure.tif"), np.linspace(0, 1, 11))[0].tolist()
    assert "confidence 0.9 to 1.0" in Path(out).read_text()
    assert "Download table" not in Path(out).read_text()  # `recode` would refuse the table.


def test_the_ends_and_nodata_have_their_places_and_other_fractions_are_no_map():
    values = np.array([[0, 1, np.nan, 0.55]], "f4")
    result = report("plot", write("sure.tif", values, ["confidence"], nodata=np.nan), "sure.png")
    assert populations(result) == [1, 0, 0, 0, 0, 1, 0, 0, 0, 1]
    assert "no class map" in refusal("area", "sure.tif")
    assert "no class map" in refusal("plot", write("ndvi.tif", values, nodata=np.nan), "ndvi.png")
