"""The texture that a mixture may weigh."""

import json
from pathlib import Path

import numpy as np
import pytest
from farmland import SIDE, fields, site_labels, trained
from scipy import ndimage
from scipy.special import softmax
from support import SHORE, TRAINING, classify, read, refusal, run, write

import isoclass
from isoclass.imagery.source import Source
from isoclass.sites.surroundings import around


def speckled():
    """Two bands of single-look intensity, in which the covers differ by 3 dB."""
    _, truth, sites = fields()
    backscatter = np.array([[1, 1], [2, 1], [1, 2]])[truth - 1].transpose(2, 0, 1)
    return backscatter * np.random.default_rng(1).exponential(size=backscatter.shape), truth, sites


def test_texture_is_chosen_for_speckle():
    pixels, truth, sites = speckled()
    labels, result = trained(pixels, sites)
    assert result["parameters"]["texture"] == "on" and (labels == truth).mean() > 0.88
    assert (trained(pixels, sites, "--texture", "off")[0] == truth).mean() < 0.8


def test_covers_that_differ_only_in_their_grain_are_parted():
    _, truth, _ = fields()
    truth = np.minimum(truth, 2)
    noise = np.random.default_rng(0).normal(size=(SIDE, SIDE))
    coarse = ndimage.gaussian_filter(noise, 2)
    pixels = np.where(truth == 1, noise, coarse / coarse.std())[None]
    labels = isoclass.Mixture().fit(pixels, site_labels(truth)).predict(pixels)
    assert (labels == truth)[site_labels(truth) > 0].mean() > 0.98 and (labels == truth).mean() > 0.85


def test_texture_is_not_chosen_where_spectra_suffice_or_the_context_is_given():
    pixels, _, sites = fields(noise=4)
    assert trained(pixels, sites, "--save-signatures", "model.json")[1]["parameters"]["texture"] == "off"
    words = "--signatures", "model.json", "--texture", "on"
    assert "has no texture" in refusal("mixture", "in.tif", "x.tif", *words, status=2)
    assert trained(speckled()[0], sites, "--context", 0)[1]["parameters"]["texture"] == "off"


def probabilities_by(entries, values):
    features = (values - entries["middle"]) @ np.transpose(entries["projection"])
    responses = 1 / (1 + ((features[:, None] - entries["centres"]) ** 2).sum(axis=2))
    weights = np.array(entries["weights"])
    return softmax(responses @ weights[:, :-1].T + weights[:, -1], axis=1)


def summed(planes, steps):
    planes = np.pad(planes, ((0, 0), (7, 7), (7, 7)))
    for step in steps:
        nine = np.zeros((1, 2 * step + 1, 2 * step + 1))
        nine[:, ::step, ::step] = 1
        planes = ndimage.correlate(planes, nine, mode="constant")
    return planes[:, 7:-7, 7:-7]


def test_the_saved_recipe_is_the_documented_formula_beside_nodata_and_edges():
    pixels, _, sites = fields()
    pixels[:, 30:34, 40:90] = np.nan
    pixels = pixels.astype("f4")
    trained(
        pixels, sites, "--texture", "on", "--context", 0, "--save-signatures", "model.json", "--confidence", "sure.tif"
    )
    document = json.loads(Path("model.json").read_text())
    assert document["version"] == 3
    mixture = document["mixture"]
    recipe = mixture["texture"]["recipe"]

    valid = ~np.isnan(pixels[:1])
    components = np.nan_to_num(np.tensordot(recipe["projection"], pixels - np.c_[recipe["middle"]][..., None], 1))

    def mean_of(planes, *steps):
        return summed(planes, steps) / np.maximum(summed(valid.astype(float), steps), 1e-9)

    near = mean_of(components, 1, 2)
    spreads = np.sqrt(np.maximum(mean_of(components**2, 1, 2) - near**2, 0))[:3]
    measures = np.concatenate([components, near, mean_of(components, 1, 2, 4), spreads])
    second = 0.8 * probabilities_by(mixture["texture"], measures[:, valid[0]].T) + 0.2 / 3
    scores = np.sqrt(probabilities_by(mixture, pixels[:, valid[0]].T) * second) * mixture["factors"]
    assert np.allclose(read("sure.tif")[valid], scores.max(axis=1) / scores.sum(axis=1), atol=3e-3)
    assert np.isnan(read("sure.tif")[~valid]).all()

    del recipe["projection"][0]
    Path("model.json").write_text(json.dumps(document))
    assert "does not fit" in refusal("mixture", "in.tif", "x.tif", "--signatures", "model.json")


def test_the_map_is_the_same_for_any_blocks_threads_window_and_order_of_bands():
    words = "--training", TRAINING, "--texture", "on"
    expected, _ = classify("mixture", SHORE, *words, "--confidence", "sure.tif", "--save-signatures", "model.json")
    run("mixture", SHORE, "small.tif", *words, "--memory", "8M", "--threads", 1, "--confidence", "same.tif")
    assert (read("small.tif")[0] == expected).all() and (read("same.tif") == read("sure.tif")).all()

    part, _ = classify("mixture", SHORE, "--signatures", "model.json", "--window", "101,57,200,90")
    assert (part == expected[57:147, 101:301]).all()
    run("signatures", "model.json", "-o", "turned.json", "--bands", "6,5,4,3,2,1")
    assert (classify("mixture", SHORE, "--signatures", "turned.json")[0] == expected).mean() > 0.9999


def test_a_source_of_ones_own_gives_the_same_map():
    pixels, truth, _ = speckled()
    with isoclass.open(write("in.tif", pixels.astype("f4"))) as scene:

        class Copy(Source):
            def read_window(self, window):
                return scene.read_window(window)

        own = Copy(scene.grid, scene.bands)
        maps = [isoclass.Mixture().fit(source, site_labels(truth)).predict(source) for source in (scene, own)]
    assert (maps[0] == maps[1]).all()


@pytest.mark.parametrize("count", [5, 3000], ids=["scattered", "close"])
def test_a_canvas_holds_the_surroundings_of_its_pixels(count):
    pixels = np.arange(1, 1 + 200 * 300, dtype="f4").reshape(1, 200, 300)
    positions = np.sort(np.random.default_rng(0).choice(pixels.size, count, replace=False))
    expected = ndimage.uniform_filter(pixels[0].astype(float), 11, mode="constant").ravel() * 121

    def add_up(batch, canvas):
        part = canvas.with_reach(5).only(np.arange(0, len(batch), 2))
        values = np.where(part.valid, part.pixels[0], 0).astype(float)
        return [values[y : y + 11, x :: part.stride][:, :11].sum() for y, x in zip(part.rows, part.columns)]

    for batch, sums in around(isoclass.open(pixels), positions, 7, add_up, ""):
        assert np.allclose(sums, expected[positions[batch[::2]]])
