"""What every classifier promises."""

import tracemalloc

import numpy as np
import pytest
import rasterio
from classifiers import CLASSIFIERS, HOLE, OPTIONS, arguments, shore_with_a_hole
from support import SHORE, centroids, classify, read

import isoclass
from isoclass.blocks import Block
from isoclass.models.rules import ConvertingRule


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_report_describes_the_image(name):
    labels, result = classify(name, shore_with_a_hole("in.tif"), *arguments(name))
    counts = np.bincount(labels.ravel(), minlength=256)
    assert (labels[HOLE] == 255).all() and counts[255] == labels[HOLE].size
    assert result["pixels"] == {"classified": counts[1:255].sum(), "unclassified": counts[0], "nodata": counts[255]}
    assert sum(each["population"] for each in result["classes"]) == counts[1:255].sum()
    assert len(result["classes"]) > 1
    for each in result["classes"]:
        assert each["population"] == counts[each["id"]]
        assert each["hectares"] == pytest.approx(0.04 * each["population"])
        assert each["significance"] > 0
    if "--training" not in OPTIONS[name]:
        assert (np.diff(centroids(result).sum(1)) >= 0).all()
    with rasterio.open("out.tif") as image, rasterio.open(SHORE) as source:
        assert (image.crs, image.transform, image.nodata, image.dtypes) == (
            source.crs,
            source.transform,
            255,
            ("uint8",),
        )
        colours = image.colormap(1)
        assert len({colours[each["id"]] for each in result["classes"]}) == len(result["classes"])
        assert image.tags()["ISOCLASS_COMMAND"] == f"isoclass {name}"


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_threads_memory_and_tiling_change_nothing(name):
    words = arguments(name) + (["--sample", 20_000] if "--sample" in OPTIONS[name] else [])
    expected, _ = classify(name, shore_with_a_hole("strips.tif"), *words, "--threads", 1)
    tiled = shore_with_a_hole("tiles.tif", tiled=True, blockxsize=64, blockysize=48, compress="lzw", interleave="band")
    classify(name, tiled, *words, "--threads", 3, "--memory", "8M")
    assert np.array_equal(read("out.tif")[0], expected)


def test_a_rule_in_other_units_declares_the_memory_of_its_conversion():
    pixels = np.random.default_rng(0).integers(1, 999, (10, 100, 100), np.uint16)
    model = isoclass.MinDist().fit(pixels, np.repeat([1, 2], 5000).reshape(100, 100))
    rule = ConvertingRule(model.rule, gains=np.full(10, 0.5), biases=np.ones(10))
    block = Block(pixels.reshape(10, -1), np.ones(10_000, bool))
    rule.label(block, with_layers=False)  # This loads the kernel.
    tracemalloc.start()
    rule.label(block, with_layers=False)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes / 10_000 < 1.25 * rule.working_bytes
