"""Showing, editing, joining and converting signatures."""

import json
from pathlib import Path

import numpy as np
import pytest
from signature_support import COVERS, FIXTURES, column, random_classes, save, shown
from support import SHORE, TRAINING, classify, read, real, refusal, report, run, write

NAMES = ["water", "marsh", "sand", "bare field", "crop", "forest"]
ODD_NAMES = ["=SUM(A1)", "<b>&, [red]", "Forêt"]
ARCGIS = """# Signatures Produced by ClassSig
#    Number of selected grids
/*           2
#    Layer-Number    Band-name
/*           1       scene.tif\\Band_1
/*           2       scene.tif\\Band_2

#  Type   Number of Classes   Number of Layers    Number of Parametric Layers
    1             2                  2                         2
#  Class ID     Number of Cells    Class Name
      300              40         lake
# Layers             1             2
# Means
             1.500000e+01  2,25
# Covariance
    1        4.0\t-1.0
    2        -1.0
             9.0
# -----------------
        7              50
             60 70
    1        1 0
    2        0 1
"""


def labelled_noise():
    random = np.random.default_rng(1)
    labels = random.integers(1, 4, (30, 40), dtype=np.uint8)
    pixels = random.normal(1e6, 1, (3, 30, 40)) + 5 * labels
    write("in.tif", pixels, ("B1", "B2", "B3"))
    write("labels.tif", labels)
    return pixels, labels


def assert_describes(entry, pixels):
    assert entry["count"] == pixels.shape[1]
    np.testing.assert_allclose(entry["centroid"], pixels.mean(1), rtol=1e-14)
    np.testing.assert_allclose(entry["covariance"], np.cov(pixels), atol=1e-8)
    assert (entry["minimum"], entry["maximum"]) == (pixels.min(1).tolist(), pixels.max(1).tolist())


def test_version_1_still_opens_and_classifies_as_training_does():
    result = shown(COVERS)
    assert column(result, "name") == NAMES and column(result, "id") == [1, 2, 3, 4, 5, 6]
    assert result["bands"] == ["B02", "B03", "B04", "B08", "B11", "B12"]
    assert result["classes"][0]["count"] == 2328 and result["classes"][0]["centroid"][0] == 47.720360824742265
    for command in ("maxlik", "parallelepiped"):
        stored = classify(command, SHORE, "--signatures", COVERS)[0]
        assert np.array_equal(stored, classify(command, SHORE, "--training", TRAINING)[0])


def test_train_and_merge_give_the_statistics_of_the_pixels():
    pixels, labels = labelled_noise()
    run("train", "in.tif", "s.json", "--training", "labels.tif", "--memory", "64K")
    for entry in shown("s.json")["classes"]:
        assert_describes(entry, pixels[:, labels == entry["id"]])
    result = shown("s.json", "--merge", "3,1=both")
    assert column(result, "id") == [2, 3] and column(result, "name") == ["", "both"]
    assert_describes(result["classes"][1], pixels[:, labels != 2])


def test_files_join_by_band_name_and_pool_classes_of_one_name():
    pixels, labels = labelled_noise()
    for name, part in {"a": ["0,0,40,10"], "b": ["0,10,40,20", "--bands", "3,1,2"]}.items():
        run("train", "in.tif", f"{name}0.json", "--training", "labels.tif", "--window", *part)
        run("signatures", f"{name}0.json", "--rename", f"1={'Water' if name == 'a' else 'water'}", "-o", f"{name}.json")
    result = shown("a.json", "b.json")
    assert column(result, "id") == [1, 2, 3, 4, 5] and len(set(column(result, "colour"))) == 5
    assert_describes(result["classes"][0], pixels[:, labels == 1])
    assert_describes(result["classes"][4], pixels[:, 10:][:, labels[10:] == 3])
    assert "class 3 becomes 5" in result["messages"][1]


def test_joined_files_keep_their_labels_apart():
    save("a.json", [[1], [2]], label=[0, 2100], name=["x", "y"])
    save("b.json", [[3], [4]], label=[2100, 3000], name=["z", "w"])
    run("signatures", "a.json", "b.json", "--renumber", "-o", "c.json")
    assert column(shown("c.json"), "label") == [0, 2100, None, 3000]


def test_select_rename_colour_renumber_and_bands():
    words = ["--select", "Water,5", "--select", "bare field,sand", "--exclude", "sand", "--renumber"]
    words += ["--rename", "water=crop", "--rename", "crop==SUM(A1)", "--colour", "4=#0a0b0c"]
    done = run("signatures", COVERS, *words, "--bands", "4,3", "--band-names", "nir,red", "-o", "out.json")
    assert done.stderr == ""
    before, after = shown(COVERS), shown("out.json")
    assert column(after, "id") == [1, 2, 3] and column(after, "name") == ["crop", "bare field", "=SUM(A1)"]
    assert after["bands"] == ["nir", "red"] and after["classes"][1]["colour"] == "#0a0b0c"
    expected = np.array(before["classes"][4]["covariance"])[np.ix_([3, 2], [3, 2])]
    assert after["classes"][2]["covariance"] == expected.tolist()
    assert "'=SUM(A1)" in run("signatures", "out.json", "--csv").stdout


def test_names_may_hold_commas_and_equals_signs():
    save("s.json", [[1], [2], [3]], name=ODD_NAMES)
    result = shown("s.json", "--select", ODD_NAMES[1], "SELECT==SUM(A1)", "--rename", "=SUM(A1)=a=b")
    assert column(result, "name") == ["a=b", ODD_NAMES[1]]


@pytest.mark.parametrize("words", [["o.json"], ["o.sig"], ["o", "--format", "grass2"], ["o.gsg"]], ids=str)
def test_round_trips_keep_every_digit(words):
    means, covariances = random_classes(2, 3, 5)
    bands = ["Near infrared", "rød", None, "B4", "B4"]
    save("s.json", means * 1e-7, covariances * 1e-14, bands, id=[2, 7, 254], name=ODD_NAMES)
    assert run("signatures", "s.json", "--output", *words).stderr == ""
    before, after = shown("s.json"), shown(words[0])
    assert after["bands"] == before["bands"]
    for key in ("id", "count", "centroid", "covariance", "colour", "name"):
        assert column(after, key) == column(before, key)


def test_json_is_rewritten_byte_for_byte():
    run("kmeans", SHORE, "k.tif", "--classes", 3, "--standardize", "--save-signatures", "a.json")
    run("signatures", "a.json", "-o", "b.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()
    assert shown("a.json", "--merge", "1,2,3")["classes"][0]["population"] == read("k.tif").size


def test_what_another_format_cannot_hold_is_named():
    save("s.json", [[1, 1], [2, 2]], [np.eye(2), np.ones((2, 2))], weights=[1, 2], label=[0, 2100])
    warnings = run("signatures", "s.json", "-o", "s.sig").stderr
    assert "weights" in warnings and "2100 is 2" in warnings and "ignore class 2" in warnings


def test_arcgis_file_with_uneven_spacing():
    Path("a.gsg").write_text(ARCGIS, newline="\r\n")
    result = shown("a.gsg")
    assert column(result, "label") == [7, 300] and column(result, "name") == ["7", "lake"]
    assert column(result, "centroid") == [[60, 70], [15, 2.25]] and column(result, "count") == [50, 40]
    assert result["classes"][1]["covariance"] == [[4, -1], [-1, 9]]
    image = write("in.tif", np.array([[[14, 61]], [[2, 69]]], np.uint8))
    assert classify("maxlik", image, "--signatures", "a.gsg")[0].tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("text", "ids", "names"),
    [
        ("1\n#\nb.1 b.2 \n#lake\n9\n15 2 \n4 \n-1 9 \n#town\n8\n60 70 \n1 \n0 1 \n", [1, 2], ["lake", "town"]),
        ("2\n#\nb.1 b.2 \n1\n#lake\n9\n3\n15 2 \n4 \n-1 9 \n#town\n8\n7\n60 70 \n1 \n0 1 \n", [3, 7], ["lake", "town"]),
        ("2\n#\nb.1 b.2 \n0\n#Class 1\n9\n15 2 \n4 \n-1 9 \n#Class 2\n8\n60 70 \n1 \n0 1 \n", [1, 2], ["", ""]),
    ],
    ids=["version 1", "version 2 of i.gensig", "version 2 of i.cluster"],
)
def test_files_as_grass_writes_them(text, ids, names):
    Path("a.sig").write_text(text)
    result = shown("a.sig")
    assert column(result, "id") == ids and column(result, "name") == names and result["messages"] == []
    assert column(result, "centroid") == [[15, 2], [60, 70]] and column(result, "count") == [9, 8]
    assert result["classes"][0]["covariance"] == [[4, -1], [-1, 9]]
    image = write("in.tif", np.array([[[14, 61]], [[2, 69]]], np.uint8))
    assert classify("maxlik", image, "--signatures", "a.sig", "--shrink", 0)[0].tolist() == [ids]


def test_grass_map_names_survive_an_edit():
    Path("a.sig").write_text("1\n#\nb.10 b.2 \n#\n9\n1 2\n4\n1 4\n")
    run("signatures", "a.sig", "-o", "b.sig")
    assert Path("b.sig").read_text().splitlines()[2] == "b.10 b.2"


@pytest.mark.parametrize("kind, ids", [("cluster", list(range(1, 9))), ("gensig", [1, 3, 4, 5, 6, 7])])
def test_real_grass_files(kind, ids):
    old, new = (shown(path) for path in real(f"grass_signatures/*{kind}.sig"))
    assert column(new, "id") == ids and column(old, "id") == list(range(1, len(ids) + 1))
    assert column(old, "covariance") == column(new, "covariance") and old["messages"] == []
    first = new["classes"][0]
    expected = ("", 121, 17.7107, 105.317) if kind == "cluster" else ("developed", 427, 79.4824, 531.16)
    assert (first["name"], first["count"], first["centroid"][5], first["covariance"][4][5]) == expected
    labels = classify("maxlik", real("etm_nc/lsat*.tif"), "--signatures", new["inputs"][0], "--shrink", 0)[0]
    assert np.unique(labels).tolist() == [*ids, 255]


@pytest.mark.parametrize(
    "words, status, cause",
    [
        (["--select", "water,swamp"], 1, "no class 'swamp'"),
        (["--rename", "swamp=bog"], 1, "no class 'swamp'"),
        (["--rename", "water"], 2, "CLASS=VALUE"),
        (["--merge", "1,1"], 2, "two or more"),
        (["--merge", "1,2", "--merge", "2,3"], 2, "merged into another"),
        (["--select", "1", "--exclude", "1"], 2, "no class"),
        (["--colour", "1=blue"], 2, "not a colour"),
        (["--bands", "7"], 1, "no band 7"),
        (["--band-names", "a,b"], 2, "2 names for 6 bands"),
        (["--format", "grass"], 2, "--output"),
        (["-o", "scene.tif"], 2, "name of an image"),
        (["-o", COVERS, "--overwrite"], 1, "is an input"),
        (["two.json"], 1, "is for 6 bands"),
        (["many.json"], 1, "more than 254 classes"),
        (["none.json"], 1, "does not exist"),
    ],
)
def test_refusals(words, status, cause):
    save("two.json", [[1, 2]])
    save("many.json", np.ones((250, 6)))
    assert cause in refusal("signatures", COVERS, *words, status=status)


def test_a_later_version_and_an_impossible_covariance_are_refused():
    Path("new.json").write_text(json.dumps(json.loads(COVERS.read_text()) | {"version": 4}))
    assert "version is 4" in refusal("maxlik", SHORE, "out.tif", "--signatures", "new.json")
    save("odd.json", [[1, 2, 3]], [[[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]])
    assert "no pixels can have the covariance of class 1" in refusal("signatures", "odd.json")


def test_a_singular_covariance_printed_with_few_digits_still_classifies():
    rows = "\n".join(["0.333333", "0.666667 1.33333"])
    Path("a.sig").write_text(f"1\n#\na b\n#x\n90\n10 20\n{rows}\n#y\n90\n20 40\n{rows}\n")
    image = write("in.tif", np.array([[[11, 19]], [[22, 38]]], np.uint8))
    assert classify("maxlik", image, "--signatures", "a.sig")[0].tolist() == [[1, 2]]
    assert report("separability", "a.sig")["pairs"][0]["verdict"] == "good"


def test_a_mixture_is_not_joined_to_other_signatures():
    mixture, plain = FIXTURES / "mixture-v2.json", FIXTURES / "signatures-v2.json"
    for paths in ((mixture, plain), (plain, mixture)):
        assert "mixture-v2.json holds a mixture" in refusal("signatures", *paths, "-o", "both.json")
    run("signatures", plain, plain, "-o", "both.json")
