"""What happens to a mixture as its sites are reordered, added to and corrected, and how it is judged."""

import json
from pathlib import Path

import numpy as np
import pytest
from farmland import SIDE, fields, point, site_labels, trained, write_points
from support import classify, read, refusal, report, run, square, write

import isoclass


def test_the_order_format_and_numbering_of_the_sites_do_not_matter():
    pixels, truth, sites = fields(noise=14)
    # One site comes in two overlapping halves, and three pixels as points.
    _, attributes = sites.pop(0)
    sites += [(square(5, 5, 5, 8), attributes), (square(8, 5, 5, 8), attributes)]
    labels = site_labels(truth)
    for row, column in (1, 1), (1, 2), (57, 98):
        sites.append((point(column, row), {"class": int(truth[row, column])}))
        labels[row, column] = truth[row, column]
    expected, _ = trained(pixels, sites)

    assert (trained(pixels, sites[::-1])[0] == expected).all()
    assert (classify("mixture", "in.tif", "--training", write("s.tif", labels))[0] == expected).all()
    renumbering = np.array([0, 3, 1, 2], "u1")
    renumbered, _ = classify("mixture", "in.tif", "--training", write("s.tif", renumbering[labels]))
    assert (renumbered == renumbering[expected]).all()


def test_a_further_site_changes_little_far_from_its_spectra():
    pixels, truth, _ = fields(noise=14)
    pixels[:, truth == 3] += 80
    labels = np.where(np.arange(SIDE) % 20 < 17, truth, 0) * (np.arange(SIDE) % 20 < 17)[:, None]
    fewer = labels.copy()
    row, column = np.argwhere(truth == 3)[0]
    fewer[row : row + 20, column : column + 20] = 0
    before, after = (isoclass.Mixture(texture="off").fit(pixels, sites).predict(pixels) for sites in (fewer, labels))
    assert (before != after)[truth != 3].mean() < 0.005


def with_fixes(pixels, truth, sites, *words):
    """The map, the map after 20 points are added where it was wrong, and the rows and columns of those."""
    before, _ = trained(pixels, sites)
    wrong = np.argwhere(before != truth)
    rows, columns = np.random.default_rng(0).permutation(wrong)[:20].T
    fixes = write_points("fixes.csv", zip(rows, columns, truth[rows, columns]))
    after, _ = trained(pixels, sites, "--training", fixes, *words)
    return before, after, (rows, columns)


def test_points_are_taken_even_where_all_else_is_against_them_and_the_saved_model_holds_them():
    pixels, truth, sites = fields()
    before, after, fixed = with_fixes(pixels, truth, sites, "--save-signatures", "model.json")
    assert (after[fixed] == truth[fixed]).all()
    assert (after == truth).mean() > 0.98 and (before == truth).mean() > 0.99  # Only noise at edges was left to fix.
    assert (classify("mixture", "in.tif", "--signatures", "model.json")[0] == after).all()
    assert 1 not in classify("mixture", "in.tif", "--signatures", "model.json", "--exclude", 1)[0]

    document = json.loads(Path("model.json").read_text())
    assert document["version"] == 3  # An earlier release would pass over the corrections.
    document["mixture"]["corrections"]["ids"][0] = 9
    Path("model.json").write_text(json.dumps(document))
    assert "does not fit" in refusal("mixture", "in.tif", "x.tif", "--signatures", "model.json")


def test_points_teach_a_kind_of_field_that_the_polygons_lack():
    pixels, truth, sites = fields(noise=4)
    is_odd = (truth == 1) & (np.arange(SIDE) >= 80)[:, None]
    pixels[:, is_odd] += np.array([[18], [0], [10], [14]])  # These look like cover 2, but for one band.
    before, after, _ = with_fixes(pixels, truth, sites[:24])
    assert (before[is_odd] == 1).mean() < 0.5 and (after == truth).mean() > 0.98


def test_a_mislabelled_polygon_stays_outvoted():
    pixels, truth, sites = fields()
    shape, attributes = sites[14]
    sites[14] = shape, {"class": attributes["class"] % 3 + 1}
    labels, result = trained(pixels, sites)
    assert (labels == truth).mean() > 0.95 and "corrections" not in result["parameters"]


def test_a_point_does_not_claim_a_spectrum_that_another_class_has_too():
    _, truth, sites = fields()
    row, column = np.argwhere(truth == 2)[0]
    labels, _ = trained(50 * truth[None], [*sites, (point(int(column), int(row)), {"class": 1})], "--nodata", "none")
    assert (labels == truth).all()


def test_a_model_without_texture_or_corrections_is_saved_for_earlier_releases_too():
    pixels, _, sites = fields(noise=4)
    trained(pixels, sites, "--save-signatures", "model.json", "--confidence", "sure.tif")
    assert json.loads(Path("model.json").read_text())["version"] == 2
    run("mixture", "in.tif", "again.tif", "--signatures", "model.json", "--confidence", "same.tif")
    assert (read("same.tif") == read("sure.tif")).all()


def noise_with_sites(seed):
    random = np.random.default_rng(seed)
    covers = np.kron(random.permutation(36).reshape(6, 6) % 3 + 1, np.ones((6, 6), "u1"))
    is_in_site = np.arange(36) % 6 < 2
    return random.normal(size=(3, 36, 36)), (covers * np.outer(is_in_site, is_in_site)).astype("u1")


def test_on_pure_noise_the_figure_is_that_of_chance():
    found = [isoclass.Mixture(subclasses=4).fit(*noise_with_sites(seed)).findings["validation"] for seed in range(16)]
    assert np.mean([figures["overall"] for figures in found]) == pytest.approx(1 / 3, abs=0.025)
    assert sum(figures["overall_low"] < 1 / 3 < figures["overall_high"] for figures in found) >= 14


def test_validate_says_whether_a_lead_is_clear():
    pixels, labels = noise_with_sites(0)
    words = "validate", write("in.tif", pixels), "--training", write("s.tif", labels)
    assert "These sites do not show that" in " ".join(run(*words).stdout.split())

    pixels, truth, _ = fields(noise=14)
    result = report("validate", write("in.tif", pixels), "--training", write("s.tif", site_labels(truth)))
    assert (result["best"], result["close_rivals"]) == ("mixture", [])
