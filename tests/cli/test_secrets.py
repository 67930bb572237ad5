"""No secret in an address reaches any output."""

import logging
import os
import pickle
import shutil
import traceback
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote

import made_products as made
import numpy as np
import pytest
from classifiers import BANDS, CLASSIFIERS, OPTIONS
from server import serving
from support import NORTH, SHORE, WEST, read, run, square, write, write_sites

import isoclass
from isoclass.addresses import public_name, whole_name
from isoclass.cli.main import COMMANDS

SECRET = "s3cr3tT0k3n"
QUERY = f"sig={SECRET}/{SECRET},{SECRET}&se=2027-01-01T00%3A00%3A00.000Z"
LOGIN = "Basic " + b64encode(f"{SECRET}:".encode()).decode()


@pytest.mark.parametrize(
    ("whole", "public"),
    [
        ("https://me:pass@word@host/a.tif?sig=a/b c", "https://host/a.tif"),
        ("https://me:pass/word@host:8080/a.tif", "https://host:8080/a.tif"),
        ("https://KEY:@host/a.tif", "https://host/a.tif"),
        ("/vsicurl/KEY@host/a.tif?sig=1", "/vsicurl/host/a.tif"),
        ("/vsicurl?header.Key=a b&url=https%3A%2F%2FKEY%3A%40host%2Fa.tif%3Fsig%3D1", "/vsicurl/https://host/a.tif"),
        ('NETCDF:"/vsicurl/https://host/a.nc?sig=1":red', 'NETCDF:"/vsicurl/https://host/a.nc":red'),
        ("/vsizip/{/vsicurl/https://host/a.zip?sig=1}/b.tif", "/vsizip/{/vsicurl/https://host/a.zip}/b.tif"),
        ("PG:dbname=sites password='a b' user=me", "PG:dbname=sites  user=me"),
        ("https://host:8080/tiles/a@2x.tif", "https://host:8080/tiles/a@2x.tif"),
        ("vrt://a.tif?bands=1", "vrt://a.tif?bands=1"),
        ("what?/me@home.tif", "what?/me@home.tif"),
    ],
)
def test_the_public_spelling_and_the_whole_survive_pickling(whole, public):
    name = pickle.loads(pickle.dumps(public_name(whole)))
    assert f"{name}" == public and repr(name) == repr(public) and whole_name(name) == whole


def test_addresses_that_differ_only_in_their_queries_stay_apart():
    assert len({public_name(f"https://host/band?id={id}") for id in (1, 2, 2)}) == 2


def commands(at):
    """Return a line for each command. `at` gives a file's address."""
    image, classes, labels, sites = map(at, ["in.tif", "classes.tif", "labels.tif", "sites.geojson"])
    lines = []
    for name in CLASSIFIERS:
        words = [name, image, "out.tif", "--mask", classes]
        if "--training" in OPTIONS[name]:
            words += ["--training", labels]
        if name in BANDS:
            words += ["--bands", BANDS[name]]
        lines.append(words)
    return [
        *lines,
        ["kmeans", "--each", image, "./", "--csv", "--save-signatures", "./"],
        ["kmeans", "--each", image, "{parent}_{stem}.tif", "--print", "./", "--json"],
        ["kmeans", "--input-list", "../list.txt", "./", "--csv"],
        ["kmeans", at("item.json"), "out.tif", "--print", "report.txt"],
        ["maxlik", image, "out.tif", "--training", sites, "--mask", sites, "--json"],
        ["validate", image, "--training", labels, "--csv"],
        ["train", image, "s.json", "--training", sites],
        ["grow", image, "out.tif", "--seeds", at("seeds.geojson")],
        ["signatures", "../s.json"],
        ["separability", "../s.json"],
        ["dendrogram", "../s.json"],
        ["nclasses", image],
        ["pca", image, "out.tif", "--json"],
        ["composite", at("item.json"), "out.tif", "--bands", "red", "--like", at("in.tif"), "--with", at("labels.tif")],
        ["kmeans", at("in.tif"), "out.tif", "--composite", "median", "--area", at("sites.geojson")],
        ["scale", image, "out.tif"],
        ["plot", classes, "page.html", "--image", image],
        ["recode", classes, "out.tif", "--table", "../names.csv"],
        ["majority", classes, "out.tif"],
        ["change", labels, labels, "out.tif", "--csv"],
        ["area", classes, classes, "--zones", sites, "--csv"],
        ["sample", classes, "points.csv"],
        ["sample", classes, "points.html", "--size", 4, "--image", image, "--mask", labels],
        ["accuracy", labels, labels, "--json"],
    ]


def make_inputs(at):
    pixels = read(SHORE)[:, 200:264, 200:264]
    write("in.tif", pixels)
    write("labels.tif", np.repeat(np.uint8([1, 2]), 32 * 64).reshape(64, 64), nodata=0)
    write_sites("sites.geojson", [(square(2, 2, 25), {"class": "a"}), (square(32, 32, 25), {"class": "b"})])
    write_sites("seeds.geojson", [({"type": "Point", "coordinates": [WEST + 900, NORTH - 900]}, {"class": "a"})])
    run("kmeans", "in.tif", "classes.tif", "--classes", 2, "--save-signatures", "s.json")
    Path("names.csv").write_text("cluster,name\n1,a\n2,b\n")
    Path("list.txt").write_text(f"{at('in.tif')}\n")
    safe = made.sentinel2()
    shutil.move(made.stac_item(safe), "item.json")
    with made.editing("item.json") as item:
        for asset in item["assets"].values():
            asset["href"] = at(f"{safe}/{asset['href'].removeprefix('./')}")


def assert_no_secret(done, folder):
    assert SECRET not in done.stdout + done.stderr, done.args
    for path in Path(folder).rglob("*"):
        assert SECRET not in path.name and SECRET.encode() not in path.read_bytes(), (done.args, path)


def address(server, file, form="{}"):
    return form.format(f"{server.url}/{file}?{QUERY}".replace("//", f"//{SECRET}:@"))


def test_no_output_of_any_command_holds_a_secret(tmp_path):
    with serving(login=LOGIN, query=QUERY, is_forked=True) as server:
        make_inputs(lambda file: address(server, file))
        lines = commands(lambda file: address(server, file))
        assert {words[0] for words in lines} == set(COMMANDS)
        for number, words in enumerate(lines):
            folder = tmp_path / f"run{number}"
            folder.mkdir()
            os.chdir(folder)
            assert_no_secret(run(*words), folder)


@pytest.mark.parametrize("form", ["{}", "/vsicurl/{}", "/vsicurl?url={}"])
def test_no_error_holds_a_secret(form, caplog):
    os.mkdir("served")
    pixels = read(SHORE)[:, :200, :200]
    write("served/in.tif", pixels)
    whole = Path(write("served/cut.tif", pixels, compress="lzw")).read_bytes()
    Path("served/cut.tif").write_bytes(whole[:-9000])
    Path("served/header.tif").write_bytes(whole[:60])
    Path("served/text.tif").write_text("no image")
    write_sites("served/sites.geojson", [(square(2, 2, 25), {"class": "a"})])
    os.mkdir("work")
    os.chdir("work")
    caplog.set_level(logging.INFO)
    with serving("../served", login=LOGIN, query=QUERY, is_forked=True) as server:

        def at(file):
            url = address(server, file)
            return form.format(quote(url, safe="") if "url=" in form else url)

        assert_no_secret(run("kmeans", "--each", at("in.tif"), "./", "--csv"), ".")
        assert Path("in.tif").exists()
        failures = [["kmeans", at(file), "out.tif"] for file in ("absent.tif", "absent.json", "text.tif", "header.tif")]
        failures += [
            ["kmeans", at("cut.tif"), "out.tif"],
            ["kmeans", at("in.tif"), "out.tif", "--mask", at("text.tif")],
            ["kmeans", at("in.tif") + "(1,2)", "out.tif"],
            ["kmeans", at("in.tif"), at("out.tif")],
            ["maxlik", at("in.tif"), "out.tif", "--training", at("sites.geojson"), "--layer", "other"],
            ["maxlik", at("in.tif"), "out.tif", "--signatures", at("s.json")],
            ["kmeans", at("in.tif"), "out.tif", "--classes", at("in.tif")],
        ]
        for words in failures:
            done = run(*words, status=None)
            assert done.returncode in (1, 2)
            assert_no_secret(done, ".")
    assert SECRET not in caplog.text


def test_python_keeps_secrets_too():
    write("in.tif", read(SHORE)[:, :64, :64])
    write("labels.tif", np.repeat(np.uint8([1, 2]), 32 * 64).reshape(64, 64), nodata=0)
    Path("text.tif").write_text("no image")
    with serving(login=LOGIN, query=QUERY, is_forked=True) as server:
        with isoclass.open(address(server, "in.tif")) as scene:
            model = isoclass.MinDist().fit(scene, address(server, "labels.tif"))
            report = model.classify(scene, "out.tif")
            with pytest.raises(isoclass.IsoclassError) as bad_sites:
                isoclass.MinDist().fit(scene, address(server, "text.tif"))
        with pytest.raises(isoclass.IsoclassError) as bad_image:
            isoclass.open(address(server, "text.tif"))
    texts = [scene.name, repr(model), report.render("json"), Path("out.tif").read_text("latin-1")]
    texts += traceback.format_exception(bad_sites.value) + traceback.format_exception(bad_image.value)
    assert SECRET not in "".join(texts)


def test_a_token_that_expires_midway_is_not_taken_for_damage(capfd):
    pixels = np.random.default_rng(0).integers(1, 250, (1, 1024, 1024), np.uint8)
    write("in.tif", pixels, compress="deflate", tiled=True)
    with serving(query=QUERY) as server, isoclass.open(f"{server.url}/in.tif?{QUERY}") as scene:
        server.query = "sig=another"
        with pytest.raises(isoclass.IsoclassError, match=r"could not be fetched.*403") as caught:
            scene.read(scene.extent)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert not capfd.readouterr().err
