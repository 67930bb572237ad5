"""Real GRASS GIS classifies with our signatures, and we with its own."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from signature_support import COVERS, column, shown
from support import SHORE, classify, read, run, write

pytestmark = pytest.mark.skipif(not shutil.which("grass"), reason="GRASS GIS is not installed")

LINK = """
set -e
r.external input=in.tif output=b
g.region raster=b.1
i.group group=g subgroup=g input=b.1,b.2,b.3,b.4,b.5,b.6
eval "$(g.gisenv)"
folder="$GISDBASE/$LOCATION_NAME/$MAPSET/signatures/sig"
maxlik() {
    i.maxlik group=g subgroup=g signaturefile=$1 output=$1
    r.out.gdal -c input=$1 output=$1.tif type=Byte nodata=255
}
"""
# As isoclass-formats(1) tells it.
INSTALL = """
mkdir -p "$folder/ours"
cp ours.sig "$folder/ours/sig"
"""
LABEL = """
n=0
for label in $(sed -n 3p ours.sig); do r.support map=b.$((n += 1)) semantic_label=$label; done
"""


def grass(script):
    Path("job.sh").write_text(LINK + script)
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | {"HOME": os.getcwd()}
    command = ["grass", "--tmp-location", "in.tif", "--exec", "bash", "job.sh"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment, timeout=300)
    assert done.returncode == 0, done.stderr


def scene(names=None, scale=None):
    pixels = read(SHORE)
    pixels[2, :20] = 0
    return write("in.tif", pixels if scale is None else np.float32(pixels * scale), names, nodata=0)


def assert_agrees(signatures, theirs):
    ours, theirs = classify("maxlik", "in.tif", "--signatures", signatures, "--shrink", 0)[0], read(theirs)[0]
    assert (ours == theirs)[ours != 255].mean() >= 0.9999
    assert len(np.unique(ours)) > 4


@pytest.mark.parametrize(
    "names, scale",
    [(None, None), (("Blue (490 nm)", "grøn", "近赤外", "#4", "x" * 300, "x" * 300), 1 / 1024)],
    ids=["unnamed bands", "odd names and reflectance"],
)
def test_grass_classifies_with_our_signatures(names, scale):
    run("kmeans", scene(names, scale), "k.tif", "--classes", 7, "--save-signatures", "k.json")
    run("signatures", "k.json", "--exclude", "1,4", "--rename", "2=Forêt #1 " + "é" * 200, "--output", "ours.sig")
    grass(INSTALL + LABEL + "maxlik ours")
    assert_agrees("ours.sig", "ours.tif")
    assert np.unique(read("ours.tif")[0, 20:]).tolist() == [2, 3, 5, 6, 7]


def test_both_ways_with_the_names_of_grass_maps():
    labels = classify("maxlik", scene(), "--signatures", COVERS)[0]
    write("labels.tif", np.where(np.arange(512) % 7, 255, labels).astype(np.uint8), nodata=255)
    run("signatures", COVERS, "--band-names", "b.1,b.2,b.3,b.4,b.5,b.6", "--output", "ours.sig")
    grass(
        INSTALL
        + """
        r.external input=labels.tif output=labels
        i.gensig trainingmap=labels group=g subgroup=g signaturefile=gensig
        i.cluster group=g subgroup=g signaturefile=cluster classes=8
        for name in ours gensig cluster; do maxlik $name; cp "$folder/$name/sig" $name.copy; done
        """
    )
    assert_agrees(COVERS, "ours.tif")
    assert_agrees("gensig.copy", "gensig.tif")
    assert_agrees("cluster.copy", "cluster.tif")
    assert column(shown("gensig.copy"), "count") == np.bincount(labels[20:, ::7].ravel())[1:].tolist()
