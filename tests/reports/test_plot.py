import base64
import io
import os
import re
import subprocess
import sys
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from affine import Affine
from map_support import AWKWARD_NAMES, own_map, plain_map
from PIL import Image
from rasterio.transform import from_origin
from support import NORTH, SHORE, TRAINING, WEST, refusal, report, run, write

from isoclass.legend.colours import default_colour
from isoclass.reports.pictures.spectra import ellipse

SVG = "{http://www.w3.org/2000/svg}"


def embedded(text, kind="png"):
    return [base64.b64decode(found) for found in re.findall(rf'data:image/{kind};base64,([^"]*)"', text)]


def rasters_in(path):
    """The pictures that an SVG file embeds, dot for dot."""
    return [np.array(Image.open(io.BytesIO(content)).convert("RGBA")) for content in embedded(Path(path).read_text())]


def texts_in(content):
    return [each.text for each in ElementTree.fromstring(content).iter(f"{SVG}text")]


@pytest.fixture
def halves():
    """Class 1 on the left is bright in band 1 alone, and class 2 in band 3 alone."""
    ids = np.repeat([[1, 2]], 20, 0).repeat(15, 1)
    return ids, np.array([np.where(ids == 1, 90, 10), np.full(ids.shape, 40), np.where(ids == 2, 70, 20)], np.uint8)


def test_a_png_shows_the_classes_in_proportion():
    run("plot", plain_map("map.tif", [[1, 1, 1, 2], [0, 0, 255, 255]]), "out.png", "--size", 400)
    dots = np.array(Image.open("out.png").convert("RGB"))
    counts = [(dots == colour).all(-1).sum() for colour in (default_colour(1), default_colour(2), (0, 0, 0))]
    assert counts == pytest.approx([30_000, 10_000, 20_000], rel=0.04)


@pytest.mark.parametrize(("across", "down"), [(1, -1), (-1, 1), (-1, -1)])
def test_north_is_up_and_east_is_right_however_the_pixels_are_stored(across, down):
    random = np.random.default_rng(5)
    ids = random.integers(1, 5, (20, 30))
    image = random.integers(1, 255, (3, 20, 30), np.uint8)
    reversed_grid = Affine(30 * across, 0, WEST + 450 * (1 - across), 0, -30 * down, NORTH - 300 * (1 - down))
    for folder, steps, grid in (("a", (1, 1), {}), ("b", (down, across), {"transform": reversed_grid})):
        os.mkdir(folder)
        order = tuple(slice(None, None, step) for step in steps)
        plain_map(f"{folder}/map.tif", ids[order], **grid)
        write(f"{folder}/image.tif", image[:, *order], **grid)
        run("plot", f"{folder}/map.tif", f"{folder}/out.svg", "--image", f"{folder}/image.tif")
    assert Path("a/out.svg").read_bytes() == Path("b/out.svg").read_bytes()


def test_bands_may_be_given_by_name(halves):
    path = plain_map("map.tif", halves[0])
    image = write("image.tif", halves[1], ["B3", "B4", "nir"])
    by_name = report("plot", path, "named.svg", "--image", image, "--rgb", "NIR,b4,1", "--scatter", "B4,nir")
    run("plot", path, "numbered.svg", "--image", image, "--rgb", "3,2,1", "--scatter", "2,3")
    assert by_name["parameters"]["rgb"] == [3, 2, 1]
    assert Path("named.svg").read_bytes() == Path("numbered.svg").read_bytes()
    assert "no band swir1" in refusal("plot", path, "out.png", "--image", image, "--rgb", "swir1,nir,1")


def test_the_colours_that_plot_has_worked_out_are_names_too():
    run("kmeans", SHORE, "map.tif", "--window", "0,0,40,40")
    result = report("plot", "map.tif", "out.png", "--image", SHORE, "--rgb", "red,green,blue")
    assert result["parameters"]["rgb"] == [3, 2, 1]  # B04, B03 and B02 of Sentinel-2


def test_dots_are_chosen_by_position():
    random = np.random.default_rng(4)
    ids, image = random.integers(1, 5, (600, 900)), random.integers(1, 255, (3, 600, 900), np.uint8)
    tiles = {"tiled": True, "blockxsize": 64, "blockysize": 64, "compress": "lzw"}
    for folder, layout, words in (("a", {}, []), ("b", tiles, ["--memory", "4M", "--threads", 3])):
        os.mkdir(folder)
        paths = plain_map(f"{folder}/map.tif", ids, **layout), write(f"{folder}/image.tif", image, **layout)
        run("plot", paths[0], f"{folder}/out.svg", "--image", paths[1], "--size", 300, *words)
    assert Path("a/out.svg").read_bytes() == Path("b/out.svg").read_bytes()
    composite, drawn = rasters_in("a/out.svg")
    assert np.array_equal(drawn[..., :3], np.array([default_colour(id) for id in range(5)])[ids[1::3, 1::3]])
    assert np.corrcoef(composite[..., 1].ravel(), image[1, 1::3, 1::3].ravel())[0, 1] > 0.999


@pytest.mark.parametrize("case", ["larger", "coarser", "no grid"])
def test_the_composite_lies_under_the_map(halves, case):
    ids, image = halves
    bare = {"crs": None, "transform": None} if case == "no grid" else {}
    if case == "larger":
        image, grid = (
            np.pad(image, ((0, 0), (3, 0), (7, 2))),
            {"transform": from_origin(WEST - 210, NORTH + 90, 30, 30)},
        )
    elif case == "coarser":
        image, grid = image[:, ::5, ::5], {"transform": from_origin(WEST, NORTH, 150, 150)}
    else:
        grid = bare
    bands = [write(f"B{number}.tif", band, **grid) for number, band in enumerate(image, 1)]
    run("plot", plain_map("map.tif", ids, **bare), "out.svg", "--image", *bands, "--window", "10,5,12,8")
    composite, _ = rasters_in("out.svg")
    assert np.array_equal(composite[..., 0] > composite[..., 2], ids[5:13, 10:22] == 1)


def test_profiles_pass_through_the_class_means(halves):
    ids, image = halves
    run("plot", plain_map("map.tif", ids), "out.svg", "--image", write("image.tif", image), "--show", "profiles")
    lines = [each for each in ElementTree.parse("out.svg").iter(f"{SVG}path") if "width: 1.8" in each.get("style", "")]
    heights = [float(word) for line in lines for word in line.get("d").split()[2::3]]
    assert np.corrcoef(heights, [90, 40, 20, 10, 40, 70])[0, 1] == pytest.approx(-1)


def test_an_ellipse_holds_its_share_of_a_gaussian():
    covariance = np.array([[9.0, -5.0], [-5.0, 4.0]])
    points = np.random.default_rng(5).multivariate_normal([0, 0], covariance, 100_000)
    major, minor, angle = ellipse(covariance, 0.8)
    turned = (points @ [1, 1j]) * np.exp(-1j * np.radians(angle))
    assert (np.hypot(turned.real / major, turned.imag / minor) < 0.5).mean() == pytest.approx(0.8, abs=0.005)


def test_the_page_stands_alone_and_names_stay_text():
    ids = np.arange(1, 7).repeat(6).reshape(6, 6)
    image = write("image.tif", np.random.default_rng(6).integers(1, 99, (2, 6, 6), np.uint8), ["$a$", "<i>"])
    assert not run("plot", own_map("map.tif", ids, AWKWARD_NAMES), "out.html", "--image", image).stderr
    text = Path("out.html").read_text("utf-8")
    assert [source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', text)] == ["data:"] * 3
    assert text.count("<script") == text.count("</script") == 2 and not re.search("<b>|<i>", text)
    assert [unescape(cell) for cell in re.findall(r"<td>([^<]+)</td>", text)] == AWKWARD_NAMES
    assert text.count(">0.540000<") == 6
    for diagram in embedded(text, r"svg\+xml"):
        assert {"$a$", "<i>", *(f"{id}  {name}" for id, name in enumerate(AWKWARD_NAMES, 1))} <= set(texts_in(diagram))


def test_signatures_are_drawn_without_an_image():
    run("train", SHORE, "covers.json", "--training", TRAINING)
    run("plot", plain_map("map.tif", [[1]]), "out.svg", "--signatures", "covers.json", "--scatter", "5,1")
    texts = texts_in(Path("out.svg").read_bytes())
    assert "Means, boxes (minimum to maximum) and 95% ellipses" in texts
    assert [texts.count(each) for each in ("4  bare field", "B11", "B02", "B08")] == [2, 2, 2, 1]


def test_under_cron_with_no_home():
    os.mkdir("tmp")
    Path("matplotlibrc").write_text("text.usetex: True\nfigure.dpi: 20\nnonsense: 1\n")
    environment = {"HOME": "/dev/null", "TMPDIR": os.path.abspath("tmp"), "MPLBACKEND": "gone"}
    environment |= {name: os.environ[name] for name in ("PYTHONPATH",) if name in os.environ}
    done = run("plot", plain_map("map.tif", [[1, 2]]), "out.png", "PRINT=--", env=environment)
    assert (done.stdout, done.stderr) == ("", "") and Image.open("out.png").width > 640
    assert not list(Path("tmp").glob("matplotlib*"))


def test_a_notebook_keeps_its_own_backend_and_style():
    Path("matplotlibrc").write_text("font.size: 17\n")
    program = (
        f"import isoclass, os; isoclass.plot({plain_map('map.tif', [[1, 2]])!r}, 'out.png'); import matplotlib; "
        "print(os.environ.get('MPLBACKEND'), matplotlib.get_backend(), matplotlib.rcParams['font.size'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"MPLBACKEND": "pdf"})
    assert printed.split() == [b"pdf", b"pdf", b"17.0"]


def test_without_matplotlib():
    os.mkdir("shadow")
    Path("shadow/matplotlib.py").write_text("raise ModuleNotFoundError(\"No module named 'matplotlib'\")")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(["shadow", os.environ.get("PYTHONPATH", "")])}
    path = plain_map("map.tif", [[1, 2]])
    assert "pip install matplotlib" in refusal("plot", path, "out.png", env=environment)
    assert report("area", path, env=environment)["pixels"]["classified"] == 2


def test_refusals(halves):
    path, image = plain_map("map.tif", halves[0]), write("image.tif", halves[1])
    assert ".png, .svg, .pdf or .html" in refusal("plot", path, "out.jpg", status=2)
    assert "--image or --signatures" in refusal("plot", path, "out.png", "--show", "scatter", status=2)
    assert "no band 4" in refusal("plot", path, "out.png", "--image", image, "--rgb", "4,3,2")
    assert "raise --memory" in refusal("plot", path, "out.png", "--size", 2000, "--memory", "64M", status=2)
    far = write("far.tif", halves[1], transform=from_origin(0, 0, 30, 30))
    assert "no valid pixel under map.tif" in refusal("plot", path, "out.png", "--image", far)


def test_a_legend_gives_a_small_class_more_than_nothing():
    ids = np.ones((120, 120), int)
    ids[0, 0] = 2
    run("plot", plain_map("map.tif", ids), "out.svg")
    notes = [text.split() for text in texts_in(Path("out.svg").read_text()) if text.endswith(" ha")]
    assert notes == [["100.0%", "1,296", "ha"], ["<0.1%", "<1", "ha"]]
