"""With no options, a clusterer gives a map that an analyst can name."""

import pytest
from support import SHORE, blobs, classify, report, write


@pytest.mark.parametrize("words", ["evolve", "isodata --tune", "ngclus", "rgb --bands 3-5"])
def test_a_real_scene_gets_between_six_and_two_dozen_classes(words):
    command, *options = words.split()
    assert 6 <= len(classify(command, SHORE, *options)[1]["classes"]) <= 24


@pytest.mark.parametrize("words", ["evolve", "isodata --tune", "ngclus"])
def test_a_scene_of_three_covers_gets_three(words):
    command, *options = words.split()
    assert len(classify(command, write("in.tif", blobs(3, seed=1)[0]), *options)[1]["classes"]) == 3


def test_nclasses_looks_past_land_and_water():
    assert report("nclasses", SHORE)["recommended"] >= 6
