"""mixture and validate."""

import json
from pathlib import Path

import made_products as made
import numpy as np
import pytest
from farmland import SIDE, fields, point, trained
from scipy.special import softmax
from support import CHECK, SHORE, TRAINING, classify, read, refusal, report, run, square, write


def test_context_is_chosen_for_fields_and_the_estimate_is_near_the_truth():
    pixels, truth, sites = fields()
    labels, result = trained(pixels, sites)
    assert result["parameters"]["context"] > 0 and (labels == truth).mean() > 0.95
    assert (trained(pixels, sites, command="maxlik")[0] == truth).mean() < 0.85
    assert abs(result["validation"]["overall"] - (labels == truth).mean()) < 0.05


def test_no_context_is_chosen_where_neighbours_are_unrelated():
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, (SIDE, SIDE))
    pixels = 100 + 3 * truth + random.normal(0, 1, (2, SIDE, SIDE))
    sites = write("s.tif", np.where(random.random(truth.shape) < 0.05, truth + 1, 0).astype("u1"))
    assert classify("mixture", write("in.tif", pixels), "--training", sites)[1]["parameters"]["context"] == 0


def test_a_class_of_two_distant_parts_is_no_obstacle():
    quarters = np.kron(np.arange(16).reshape(4, 4) % 4, np.ones((30, 30), int))
    pixels = np.array([quarters % 2, quarters // 2]) * 60 + 50 + np.random.default_rng(0).normal(0, 4, (2, SIDE, SIDE))
    truth = (quarters % 2 ^ quarters // 2) + 1
    sites = [(square(30 * x + 5, 30 * y + 5, 9), {"class": int(truth[0, 30 * x])}) for y, x in np.ndindex(4, 4)]
    assert (trained(pixels, sites)[0] == truth).mean() > 0.999


@pytest.mark.parametrize("line", [np.s_[:, 58], (np.arange(SIDE), np.arange(SIDE)[::-1])], ids=["straight", "diagonal"])
def test_a_road_one_pixel_wide_survives_the_widest_context(line):
    pixels, truth, sites = fields()
    pixels[:, *line] = np.random.default_rng(1).normal(140, 9, (4, SIDE))
    truth[line] = 4
    rows, columns = np.nonzero(truth == 4)
    sites += [(point(x, y), {"class": 4}) for y, x in zip(rows.tolist(), columns.tolist()) if y % 20 in (1, 17)]
    labels, _ = trained(pixels, sites, "--context", 3)
    assert (labels[line] == 4).mean() > 0.9 and (labels == truth).mean() > 0.93


@pytest.mark.parametrize("kind", ["points", "one point each", "one site each", "five pixels"])
def test_scant_sites(kind):
    pixels, truth, sites = fields(noise=4)
    if "point" in kind:
        sites = [(point(x, y), {"class": int(truth[y, x])}) for y in range(8, SIDE, 20) for x in range(8, SIDE, 20)]
    if "each" in kind:
        sites = list({site[1]["class"]: site for site in sites}.values())
    if kind == "five pixels":
        pixels[:, :4, :9] += 35
        truth[:4, :9] = 4
        sites.append((square(1, 1, 5, 1), {"class": 4}))
    labels, _ = trained(pixels, sites)
    assert min((labels[truth == id] == id).mean() for id in np.unique(truth)) > (0.6 if "one point" in kind else 0.9)


def test_close_classes_are_parted_beside_a_far_one():
    pixels, truth, sites = fields(noise=3)
    pixels[:, truth == 3] += 3000
    assert (trained(pixels, sites, "--context", 0)[0] == truth).mean() > 0.99


def test_a_class_that_no_pixel_gets_is_named():
    pixels, _, sites = fields()
    Path("priors.csv").write_text("class,prior\n1,1\n2,1\n3,1e-20\n")
    assert any("no pixel went to" in each for each in trained(pixels, sites, "--priors", "priors.csv")[1]["messages"])


def test_the_map_is_the_same_for_any_blocks_threads_and_window():
    words = "--training", TRAINING, "--context", 3
    expected, _ = classify("mixture", SHORE, *words, "--confidence", "chance.tif")
    run("mixture", SHORE, "whole.tif", *words, "--memory", "8M", "--threads", 1, "--confidence", "same.tif")
    assert (read("whole.tif")[0] == expected).all() and (read("same.tif") == read("chance.tif")).all()
    assert (classify("mixture", SHORE, *words, "--window", "101,57,200,90")[0] == expected[57:147, 101:301]).all()


def test_the_saved_model_is_the_documented_formula_and_reproduces_the_map():
    words = "--training", TRAINING, "--save-signatures", "model.json"
    expected, _ = classify("mixture", SHORE, *words)
    assert (classify("mixture", SHORE, "--signatures", "model.json")[0] == expected).all()

    labels, _ = classify("mixture", SHORE, "--signatures", "model.json", "--context", 0, "--confidence", "chance.tif")
    model = {key: np.array(value) for key, value in json.loads(Path("model.json").read_text())["mixture"].items()}
    features = (read(SHORE)[:, ::7, ::7].reshape(6, -1).T - model["middle"]) @ model["projection"].T
    responses = 1 / (1 + ((features[:, None] - model["centres"]) ** 2).sum(2))
    scores = responses @ model["weights"][:, :-1].T + model["weights"][:, -1] + np.log(model["factors"])
    assert np.allclose(read("chance.tif")[0, ::7, ::7].ravel(), softmax(scores, axis=1).max(1), atol=2e-3)
    assert (labels[::7, ::7].ravel() == model["ids"][scores.argmax(1)]).mean() > 0.999
    rejected, _ = classify("mixture", SHORE, "--signatures", "model.json", "--context", 0, "--reject", 0.75)
    assert ((rejected == 0) == (read("chance.tif")[0] < 0.75)).all()


def test_a_model_carries_over_to_another_sensor_and_loses_a_class_on_request():
    classify("mixture", made.landsat("LT05"), "--training", made.sites(), "--save-signatures", "model.json")
    assert (classify("mixture", made.sentinel2(), "--signatures", "model.json")[0][1::3, 1::3] == made.EXPECTED).all()
    assert set(np.unique(classify("mixture", made.hls(), "--signatures", "model.json", "--exclude", "b")[0])) == {
        1,
        3,
        255,
    }


def test_plain_or_damaged_signatures_are_refused():
    run("train", SHORE, "plain.json", "--training", TRAINING)
    assert "holds no mixture" in refusal("mixture", SHORE, "x.tif", "--signatures", "plain.json", status=2)
    classify("mixture", SHORE, "--training", TRAINING, "--save-signatures", "model.json")
    document = json.loads(Path("model.json").read_text())
    del document["mixture"]["centres"][0]
    Path("model.json").write_text(json.dumps(document))
    assert "does not fit" in refusal("mixture", SHORE, "x.tif", "--signatures", "model.json")


def test_validate_puts_a_mislabelled_polygon_first():
    document, firsts = json.loads(TRAINING.read_text()), 0
    features, random = document["features"], np.random.default_rng(0)
    for at in random.choice(len(features), 10, replace=False).tolist():
        others = [each["properties"] for each in features if each["properties"] != features[at]["properties"]]
        wrong = features[at] | {"properties": others[random.integers(len(others))]}
        Path("s.geojson").write_text(json.dumps(document | {"features": [*features[:at], wrong, *features[at + 1 :]]}))
        firsts += [each["feature"] for each in report("validate", SHORE, "--training", "s.geojson")["suspects"]][
            :1
        ] == [at]
    assert firsts >= 9


def test_validate_is_near_the_accuracy_on_other_sites():
    methods = report("validate", SHORE, "--training", TRAINING)["methods"]
    assert {each["name"] for each in methods} == {"mixture", "maxlik", "mindist", "parallelepiped"}
    classify("mixture", SHORE, "--training", TRAINING)
    assert methods[0]["name"] == "mixture"
    overall = report("accuracy", "out.tif", CHECK)["overall"]
    assert abs(overall - methods[0]["overall"]) < 0.02
    assert methods[0]["overall_low"] < overall < methods[0]["overall_high"]


def test_validate_takes_the_patches_of_a_label_raster_for_sites():
    pixels, truth, _ = fields(noise=4)
    labels = np.where(np.outer(*[np.arange(SIDE) % 20 < 9] * 2), truth, 0).astype("u1")
    labels[40:49, 60:69] = truth[40, 60] % 3 + 1
    (suspect,) = report("validate", write("in.tif", pixels), "--training", write("s.tif", labels))["suspects"]
    assert (suspect["row"], suspect["column"], suspect["pixels"]) == (44, 64, 81)
    assert suspect["looks_like"] == str(truth[40, 60])
