"""A table of names knows the clusters that it was written for."""

import csv
import shutil
from pathlib import Path

import pytest
import rasterio
import rasterio.shutil
from map_support import by_id, table
from shore import BANDS, PIXELS, on_shore
from signature_support import FIXTURES
from support import SHORE, SHORE16, TRAINING, refusal, report, run

COUNTS = PIXELS[:, 160:288, 160:288].astype("u2") * 12 + 200


@pytest.fixture
def names():
    """The table of a cut through the clusters of clusters.tif, which are saved in clusters.json."""
    scene = on_shore("scene.tif", COUNTS, BANDS, 1e-4)
    run("kmeans", scene, "clusters.tif", "--classes", 5, "--save-signatures", "clusters.json")
    run("dendrogram", "clusters.json", "--cut", 3, "--output", "cut.csv")
    return "cut.csv"


def assert_accepted(path, names, *words):
    messages = report("recode", path, "out.tif", "--table", names, "--overwrite", *words)["messages"]
    assert not any("clustering" in message for message in messages), messages


def test_another_clustering_is_refused_until_the_column_is_deleted(names):
    run("kmeans", "scene.tif", "other.tif", "--classes", 5, "--bands", "1-4")
    assert "delete the table's column fingerprint" in refusal("recode", "other.tif", "out.tif", "--table", names)
    rows = csv.reader(Path(names).read_text().splitlines())
    assert_accepted("other.tif", table("\n".join(",".join(row[:-1]) for row in rows)))


def test_a_map_that_is_already_recoded_is_refused(names):
    run("recode", "clusters.tif", "named.tif", "--table", names)
    assert "another clustering" in refusal("recode", "named.tif", "out.tif", "--table", names)


def test_the_table_of_a_vote_knows_its_clusters():
    for seed, classes in ((0, 6), (1, 7)):
        run("kmeans", SHORE, f"{seed}.tif", "--classes", classes, "--sample", 2000)
    run("recode", "0.tif", "voted.tif", "--reference", TRAINING)
    assert_accepted("0.tif", "voted.recode.csv")
    assert "another clustering" in refusal("recode", "1.tif", "x.tif", "--table", "voted.recode.csv")


def test_a_script_fills_in_the_rows_that_a_vote_left_empty():
    run("kmeans", SHORE16, "clusters.tif", "--classes", 6)
    voted = report("recode", "clusters.tif", "voted.tif", "--reference", TRAINING)
    assert voted["pixels"]["unclassified"]
    edited = Path("voted.recode.csv").read_text().replace(",,,\n", ",1,,\n")
    named = report("recode", "clusters.tif", "named.tif", "--table", table(edited))
    assert not named["pixels"]["unclassified"]
    assert by_id(named, "population")[1] == by_id(voted, "population")[1] + voted["pixels"]["unclassified"]


def test_the_clusters_are_known_after_majority_windows_and_conversion(names):
    for suffix in ("tif", "img", "png", "pix", "dat"):
        run("majority", "clusters.tif", f"smooth_{suffix}.{suffix}", "--window", "10,10,90,90")
        assert_accepted(f"smooth_{suffix}.{suffix}", names)
    rasterio.shutil.copy("clusters.tif", "copy.img", driver="HFA")
    assert_accepted("copy.img", names)
    assert_accepted(shutil.copy("clusters.tif", "renamed.tif"), names, "--window", "0,0,50,50")


@pytest.mark.parametrize("saved", ["copy.json", "copy.sig", "copy.gsg"])
def test_other_scenes_classified_with_the_saved_clusters_take_the_table(names, saved):
    run("signatures", "clusters.json", "--bands", "6,5,4,3,2,1", "-o", saved)
    other = on_shore("other.tif", (COUNTS[:, ::-1] + 2000) * 4, BANDS, 2.5e-5, -0.2)
    for command, words in (("maxlik", ()), ("mindist", ("--exclude", 2)), ("parallelepiped", ())):
        run(command, other, f"{command}.tif", "--signatures", saved, *words)
        assert_accepted(f"{command}.tif", names)


def test_a_map_of_release_0_2_0_cannot_be_checked_and_is_accepted():
    run("dendrogram", FIXTURES / "clusters-v2.json", "--cut", 3, "--output", "cut.csv")
    done = run("recode", FIXTURES / "clusters-v2.tif", "out.tif", "--table", "cut.csv")
    assert "does not record its clustering" in " ".join(done.stdout.split()) and not done.stderr
