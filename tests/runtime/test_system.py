"""What differs between systems, and the paths, consoles and open files of Windows."""

import ast
import os
import re
import shutil
import stat
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import made_products as made
import numpy as np
import psutil
import pytest
import rasterio
from support import (
    ISOCLASS,
    ROOT,
    SHORE,
    SHORE16,
    classify,
    contents,
    read,
    refusal,
    run,
    square,
    started_writing,
    write,
    write_sites,
)
from systems import IS_WINDOWS, OWN_CONSOLE, let_go, shown_on_a_terminal

import isoclass
from isoclass.io import publish, staging
from isoclass.io.gdal_names import local_file
from isoclass.io.raster.dataset import Raster
from isoclass.kernels.jit import cache
from isoclass.runtime import system

SYSTEM = ROOT / "isoclass/runtime/system"
FOREIGN = "Łąka 地图"  # in no one code page


def public_names(path):
    """The constants of a module, and its functions with their parameters."""
    names = {}
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.FunctionDef):
            names[node.name] = ast.unparse(node.args)
        elif isinstance(node, ast.Assign):
            names[ast.unparse(node.targets[0])] = None
    return {name: parameters for name, parameters in names.items() if not name.startswith("_")}


def test_both_systems_offer_the_same():
    assert public_names(SYSTEM / "posix.py") == public_names(SYSTEM / "windows.py")


def test_no_other_module_asks_for_the_system():
    asking = re.compile(r"sys\.platform|os\.name\b|import (platform|fcntl|msvcrt|resource|pwd)\b")
    askers = {path.parent for path in (ROOT / "isoclass").rglob("*.py") if asking.search(path.read_text("utf-8"))}
    assert askers == {SYSTEM}


def test_our_own_reader_of_tiles_is_used():
    with closing(Raster(write(f"{FOREIGN}.tif", read(SHORE16), compress="deflate", tiled=True))) as raster:
        assert raster.deflated.can_decode


@pytest.mark.parametrize("form", ['NETCDF:"{}":band', "NETCDF:{}:band", 'HDF5:"{}"://group/band', "zip://{}!a.tif"])
def test_the_colon_of_a_drive_parts_nothing(form):
    Path("a.nc").touch()
    for file in ("a.nc", os.path.abspath("a.nc"), Path("a.nc").absolute().as_posix()):
        assert local_file(form.format(file)) == file


def test_full_paths_with_spaces_and_any_letters():
    folder = Path(FOREIGN).absolute()
    folder.mkdir()
    shutil.copy(SHORE16, folder / f"{FOREIGN}.tif")
    run("kmeans", folder / f"{FOREIGN}.tif", f"{folder}{os.sep}{{stem}} 2.tif", "--each", as_process=True)
    assert np.array_equal(read(folder / f"{FOREIGN} 2.tif")[0], classify("kmeans", SHORE16)[0])


def test_a_classic_name_before_a_path_that_leads_up(monkeypatch):
    shutil.copy(SHORE16, "in.tif")
    os.makedirs("a/b")
    monkeypatch.chdir("a/b")
    run("kmeans", f"IN={Path('../../in.tif')}", f"OUT={Path('../../out.tif')}")
    assert os.path.exists("../../out.tif") and not os.listdir()


def test_a_list_of_scenes_with_the_systems_own_paths():
    Path("in").mkdir()
    bands = [write(Path("in", f"t_B{number}.tif").absolute(), band) for number, band in enumerate(read(SHORE16), 1)]
    Path("list.txt").write_text(" ".join(f'"{band}"' for band in bands) + "\n", "utf-16", newline="\r\n")
    run("kmeans", "--input-list", "list.txt", f"in{os.sep}")
    assert np.array_equal(read("in/t.tif")[0], classify("kmeans", bands)[0])


def test_band_files_keep_their_offset_by_any_spelling():
    safe = made.sentinel2()
    band = next(Path(safe).rglob("*_B04_10m.tif"))
    for spelling in (band, band.as_posix(), band.absolute(), os.path.normcase(band.absolute())):
        with isoclass.open(spelling) as source:
            assert source.bands[0].units.offset == pytest.approx(-0.1), spelling


def test_an_item_may_name_its_files_by_address():
    item = made.stac_item(safe := made.sentinel2())
    with made.editing(item) as document:
        for asset in document["assets"].values():
            asset["href"] = Path(safe, asset["href"]).absolute().as_uri()
    assert np.array_equal(classify("kmeans", item, "--classes", 3)[0], classify("kmeans", safe, "--classes", 3)[0])


def test_a_redirected_report_has_the_bytes_of_its_file_whatever_the_locale():
    image = write("in.tif", np.uint8([[1, 1, 9, 9]] * 4))
    sites = write_sites("s.json", [(square(0, 0, 2), {"class": FOREIGN}), (square(2, 0, 2), {"class": "b"})])
    words = ["mindist", image, "out.tif", "--training", sites, "--csv", "--overwrite"]
    run(*words, "PRINT=report.csv")
    piped = subprocess.check_output([ISOCLASS, *words], env=os.environ | {"PYTHONIOENCODING": "cp437"})
    assert piped == Path("report.csv").read_bytes() and FOREIGN.encode() in piped and b"\r" not in piped


def test_a_console_shows_any_letters():
    image = write("Łąka Ωж.tif", np.uint8([[0, 1, 2]]))
    shown = shown_on_a_terminal([ISOCLASS, "kmeans", image, "./", "--each", "PRINT=--"], os.environ, status=1)
    assert "Łąka Ωж.tif" in shown


def test_files_without_numbers_are_told_apart_by_name(monkeypatch):
    unnumbered = os.stat_result((stat.S_IFREG, 0, 1, 1, 0, 0, 0, 0, 0, 0))
    with monkeypatch.context() as patch:
        patch.setattr("os.stat", lambda path, **options: unnumbered)
        identities = [publish.identity(name) for name in ("a.tif", "./a.tif", "b.tif")]
    assert identities[0] == identities[1] != identities[2]


def test_nothing_is_replaced_unless_all_can_be(monkeypatch):
    words = ["kmeans", SHORE16, "out.tif", "PRINT=report.txt", "--overwrite"]
    run(*words)
    before = contents()

    def why_irreplaceable(path):
        has_been_drafted = any(Path().glob(".isoclass-*/out.tif"))
        return "is busy; wait" if has_been_drafted and path.endswith("out.tif") else None

    monkeypatch.setattr(system, "why_irreplaceable", why_irreplaceable)
    assert "out.tif is busy" in refusal(*words, "NCLUST=3")
    assert contents() == before


def test_the_sweeper_waits_for_its_run_and_spares_a_live_draft():
    live = staging.StagedOutput("live.tif", False, ())
    os.mkdir(".isoclass-left")
    staging._start_sweeper([live.folder, os.path.abspath(".isoclass-left")])
    sweeper = staging._sweepers.pop()
    with pytest.raises(subprocess.TimeoutExpired):
        sweeper.wait(0.3)
    assert os.path.isdir(".isoclass-left")
    sweeper.communicate()
    assert os.path.isdir(live.folder) and not os.path.exists(".isoclass-left")
    live.discard()


def test_python_leaves_no_file_open():
    """On Windows, a file that is left open could not be replaced."""
    class_map = write("map.tif", np.uint8([[1, 1, 2, 2]]))
    isoclass.area(class_map, zones=write("zones.tif", np.uint8([[1, 2, 2, 2]])))
    with pytest.raises(isoclass.IsoclassError) as kept_traceback:
        isoclass.area(class_map, mask=write("cloud.tif", np.uint8([[0, 1, 0, 1]])))
    assert "cloud.tif" in str(kept_traceback.value)
    if not IS_WINDOWS:
        assert not [file for file in psutil.Process().open_files() if file.path.startswith(os.getcwd())]
    for name in os.listdir():
        os.remove(name)


@pytest.mark.windows("an open file cannot be replaced")
@pytest.mark.parametrize("held", ["out.tif", "out.tif.aux.xml", "report.csv"])
def test_an_output_that_is_open_elsewhere_is_refused_and_nothing_is_lost(held):
    words = ["kmeans", SHORE16, "out.tif", "--csv", "PRINT=report.csv", "--overwrite"]
    run(*words)
    before = contents()
    with open(held, "rb"):
        assert f"{held} is open in another program" in refusal(*words, "NCLUST=3")
    assert contents() == before


@pytest.mark.windows("an open file cannot be replaced")
def test_an_output_that_is_opened_during_the_run():
    run("kmeans", SHORE16, "out.tif", "PRINT=report.txt")
    large = write("large.tif", np.tile(read(SHORE), (1, 8, 8)))
    before = contents()
    process = started_writing("kmeans", large, "out.tif", "PRINT=report.txt", "--overwrite", "NCLUST=40")
    with rasterio.open("out.tif"):
        let_go(process)
        assert b"out.tif is open in another program" in process.communicate()[1]
    assert process.returncode == 1 and contents() == before


@pytest.mark.windows("an open file cannot be replaced")
def test_a_brief_look_by_a_virus_scanner_is_waited_for():
    run("kmeans", SHORE16, "out.tif")
    with open("out.tif", "rb") as file:
        threading.Timer(0.3, file.close).start()
        assert classify("kmeans", SHORE16, "NCLUST=3")[0].max() == 3


@pytest.mark.windows("an open file cannot be replaced")
def test_a_batch_goes_on_past_a_map_that_is_open():
    Path("maps").mkdir()
    words = ["kmeans", SHORE, SHORE16, "maps\\", "--each"]
    run(*words)
    with open("maps/shore.tif", "rb"):
        run(*words, "--skip-existing")
        assert "1 done, 0 skipped, 1 failed" in run(*words, "--overwrite", status=1).stderr


@pytest.mark.windows("a read-only file cannot be replaced")
@pytest.mark.wine_lacks("for root, no file is read-only")
def test_a_read_only_output():
    run("kmeans", SHORE16, "out.tif")
    os.chmod("out.tif", stat.S_IREAD)
    assert "out.tif is read-only" in refusal("kmeans", SHORE16, "out.tif", "--overwrite")


@pytest.mark.windows("names ignore case")
def test_names_that_differ_only_by_case():
    shutil.copy(SHORE16, "in.tif")
    assert "is an input" in refusal("kmeans", "in.tif", "IN.TIF", "--overwrite")
    assert "two outputs" in refusal("kmeans", "in.tif", "out.tif", "PRINT=OUT.TIF", status=2)


@pytest.mark.windows("some names are forbidden")
@pytest.mark.parametrize("name", ["aux.tif", "map:1.tif", "*.tif", 'maps"', "out.tif.", "COM1.tif"])
def test_a_name_that_windows_forbids(name):
    assert re.search("Windows|not a regular file", refusal("kmeans", SHORE16, name))


@pytest.mark.windows("some names are forbidden")
def test_a_name_that_is_made_up_is_allowed():
    item = made.stac_item(made.sentinel2())
    with made.editing(item) as document:
        document["id"] = "S2:2023-06-05T15:48"
    os.mkdir("maps")
    run("kmeans", item, "maps", "--each", "--classes", 3)
    assert "S2_2023-06-05T15_48.tif" in os.listdir("maps")


@pytest.mark.windows("long paths and shares")
@pytest.mark.parametrize("prefix", ["\\\\?\\", "\\\\.\\"])
def test_paths_that_begin_with_two_backslashes(prefix):
    archive = made.packed(made.sentinel2(), "zip")
    folder = prefix + os.getcwd()
    run("kmeans", rf"{folder}\{archive}", rf"{folder}\a.tif", "--classes", 3)
    assert np.array_equal(read("a.tif")[0], classify("kmeans", archive, "--classes", 3)[0])


@pytest.mark.windows("code pages")
def test_a_list_that_is_piped_in_the_consoles_code_page():
    shutil.copy(SHORE16, "forêt.tif")
    os.mkdir("maps")
    command = [ISOCLASS, "kmeans", "--input-list", "-", "maps"]
    subprocess.run(command, input="forêt.tif\r\n".encode("oem"), capture_output=True, check=True, **OWN_CONSOLE)
    assert "forêt.tif" in os.listdir("maps")


@pytest.mark.windows("there is no lp")
def test_the_printer_is_refused_before_any_work():
    assert "no lp" in refusal("kmeans", SHORE16, "out.tif", "PRINT=LP", status=2)


@pytest.mark.windows("the user's profile")
def test_kernels_are_kept_only_in_the_users_profile(monkeypatch):
    monkeypatch.setenv("USERPROFILE", os.path.abspath("me"))
    monkeypatch.setenv("LOCALAPPDATA", os.path.abspath("me/local"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", os.path.abspath("shared"))
    cache.store("key", b"code")
    assert cache.fetch("key") == b"code" and os.listdir() == ["me"]
