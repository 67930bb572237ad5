"""Images as users really have them."""

import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp
from rasterio.rpc import RPC
from rasterio.transform import Affine, from_origin
from rasterio.warp import transform_bounds
from scipy.io import netcdf_file
from support import GRID, NORTH, SHORE, WEST, classify, read, refusal, run, square, write, write_sites

PIXELS = read(SHORE)[:4, 250:330, 240:340] // 2 + 1  # 1 to 128
UNPLACED = {"crs": None, "transform": None}
HOLE = np.zeros(PIXELS.shape[1:], bool)
HOLE[10:30, 50:] = True


def clusters(inputs, *words):
    return classify("kmeans", inputs, "--classes", 4, *words)[0]


def with_hole(value, dtype="u1", bands=slice(None)):
    pixels = PIXELS.astype(dtype)
    pixels[bands, HOLE] = value
    return pixels


@pytest.fixture(scope="module")
def holed(tmp_path_factory):
    """The map of PIXELS without HOLE."""
    folder = tmp_path_factory.mktemp("holed")
    run("kmeans", write(folder / "in.tif", with_hole(0), nodata=0), folder / "out.tif", "--classes", 4)
    labels = read(folder / "out.tif")[0]
    assert np.array_equal(labels == 255, HOLE) and len(np.unique(labels)) == 5
    return labels


def tag_last_as_alpha(path):
    with rasterio.open(path, "r+") as image:
        image.colorinterp = [*image.colorinterp[:-1], ColorInterp.alpha]
    return path


def test_every_kind_of_mask(holed):
    assert np.array_equal(clusters(write("one.tif", with_hole(0, bands=2), nodata=0)), holed)
    assert np.array_equal(clusters(tag_last_as_alpha(write("alpha.tif", [*PIXELS, ~HOLE * np.uint8(255)]))), holed)
    for internal in (True, False):
        with (
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal),
            rasterio.open(write(f"{internal}.tif", PIXELS), "r+") as image,
        ):
            image.write_mask(~HOLE)
        assert np.array_equal(clusters(f"{internal}.tif"), holed)


def test_undeclared_zero_fill(holed):
    pixels = with_hole(0)
    labels, result = classify("kmeans", write("in.tif", pixels), "--classes", 4)
    assert np.array_equal(labels, holed) and result["tallies"]["fill"] == HOLE.sum()
    assert (clusters("in.tif", "--nodata", "none")[HOLE] == 1).all()
    pixels[:2, 70:] = 0  # zero only in the chosen bands
    assert np.array_equal(clusters(write("some.tif", pixels), "--bands", "1,2") == 255, HOLE)
    files = [write(f"b{band}.tif", values) for band, values in enumerate(pixels)]
    assert np.array_equal(clusters(files, "--bands", "1") == 255, HOLE)


@pytest.mark.parametrize(("dtype", "place"), [("u2", GRID), ("i2", GRID), ("u2", UNPLACED)])
def test_zero_that_begins_abruptly_in_a_lone_band_is_asked_about(dtype, place):
    image = write("in.tif", with_hole(0, dtype)[0], **place)
    assert "--nodata 0" in refusal("kmeans", image, "out.tif")
    assert np.array_equal(clusters(image, "--nodata", 0) == 255, HOLE)


def test_near_infrared_tagged_as_alpha():
    labels, result = classify("kmeans", tag_last_as_alpha(write("in.tif", PIXELS)), "--classes", 4)
    assert len(result["bands"]) == 4 and "tagged as alpha" in result["messages"][0]
    assert np.array_equal(labels, clusters(write("plain.tif", PIXELS)))


@pytest.mark.parametrize("name", ["l8_BQA.tif", "LC08_T1_QA_PIXEL.TIF", "T32_SCL_20m.tif"])
def test_quality_layers_are_not_bands(name):
    files = [write("B1.tif", PIXELS[0]), write("B2.tif", PIXELS[1]), write(name, PIXELS[2])]
    error = refusal("kmeans", *files, "out.tif")
    assert name in error and "--mask" in error
    assert len(classify("kmeans", files, "--bands", "1-3")[1]["bands"]) == 3


@pytest.mark.parametrize("factor", [100, 0.002])
def test_a_band_in_other_units(factor):
    pixels = PIXELS.astype("f4")
    pixels[2] *= factor
    image = write("in.tif", pixels, names=["blue", "green", "odd", "nir"])
    warning = run("kmeans", image, "out.tif").stderr
    assert "odd" in warning and "--standardize" in warning
    assert not run("kmeans", image, "out.tif", "--overwrite", "--standardize").stderr
    assert (clusters(image, "--standardize") == clusters(write("plain.tif", PIXELS), "--standardize")).mean() > 0.99


@pytest.mark.parametrize(
    ("dtype", "value", "tag"),
    [
        ("f4", np.nan, None),
        ("f4", np.nan, -9999),
        ("f8", -np.inf, np.nan),
        ("f4", -3.4e38, -3.4e38),
        ("f4", np.finfo("f4").min, -3.40282e38),
        ("f8", np.finfo("f8").min, np.finfo("f8").min),
        ("f4", -99.9, -99.9),
        ("i8", -(2**63), -(2**63)),
        ("u4", 2**32 - 1, 2**32 - 1),
    ],
)
def test_spellings_of_nodata(holed, dtype, value, tag):
    image = write("in.tif", with_hole(value, dtype, bands=1), nodata=None if dtype == "i8" else tag)
    if dtype == "i8":  # rasterio cannot write this tag
        bands = "".join(
            f'<PAMRasterBand band="{n}"><NoDataValue>{tag}</NoDataValue></PAMRasterBand>' for n in range(1, 5)
        )
        Path("in.tif.aux.xml").write_text(f"<PAMDataset>{bands}</PAMDataset>")
    assert np.array_equal(clusters(image), holed)


def test_nodata_option_overrides_the_tag(holed):
    assert np.array_equal(clusters(write("in.tif", with_hole(-5, "i2"), nodata=7), "--nodata", "-5"), holed)


FORMATS = [
    ("GTiff", "tif", {}),
    ("GTiff", "tif", {"tiled": True, "blockxsize": 16, "blockysize": 32, "compress": "deflate", "interleave": "band"}),
    ("GTiff", "tif", {"tiled": True, "blockxsize": 48, "blockysize": 16}),
    ("GTiff", "tif", {"blockysize": 80, "compress": "lzw", "endianness": "big"}),
    *(("ENVI", "dat", {"interleave": order}) for order in ("bsq", "bil", "bip")),
    ("HFA", "img", {}),
    ("VRT", "vrt", {}),
]
TYPES = {"u1": 255, "u2": 0, "i2": -32768, "u4": 999, "i4": -1, "f4": np.nan, "f8": -9999}


@settings(max_examples=25)
@given(st.sampled_from(FORMATS), st.sampled_from(sorted(TYPES)), st.booleans(), st.sampled_from(["64K", "1G"]))
def test_the_map_is_free_of_how_pixels_are_stored(holed, format, dtype, file_per_band, memory):
    driver, suffix, options = format
    for name in os.listdir():
        os.unlink(name)
    pixels, files = with_hole(TYPES[dtype], dtype), []
    for number, part in enumerate(pixels if file_per_band else [pixels]):
        files.append(f"copy{number}.{suffix}")
        rasterio.shutil.copy(write(f"{number}.tif", part, nodata=TYPES[dtype]), files[-1], driver=driver, **options)
    assert np.array_equal(clusters(files, "--memory", memory), holed)


def test_other_formats_and_names(holed):
    source = write("in.tif", with_hole(0))
    rasterio.shutil.copy(source, "a.pix", driver="PCIDSK")
    rasterio.shutil.copy(source, "a.png", driver="PNG")
    rasterio.shutil.copy(source, "a.jp2", driver="JP2OpenJPEG", reversible=True, quality=100)
    rasterio.shutil.copy(source, "a.bil", driver="ENVI", interleave="bil")
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(source)
    for name in [
        "a.pix",
        "a.png",
        "a.jp2",
        "a.hdr",
        "/vsizip/a.zip/in.tif",
        write("i1.tif", (with_hole(0, "i2") - 1).astype("i1"), nodata=-1),
    ]:
        assert np.array_equal(clusters(name), holed), name


def test_a_large_interleaved_file_reads_as_any_other():
    pixels = np.tile(PIXELS, (1, 26, 21))[:, :, :2099]
    expected = clusters(write("bands.tif", pixels, interleave="band", tiled=True, compress="zstd"))
    assert np.array_equal(clusters(write("pixels.tif", pixels, interleave="pixel")), expected)
    part = ["WINDOW=5,9,1999,1000", "BANDS=4,2"]
    assert np.array_equal(clusters("pixels.tif", *part), clusters("bands.tif", *part))


def test_band_files_in_mixed_types_and_footprints(holed):
    wide = np.pad(PIXELS[1], ((2, 0), (3, 4)), constant_values=9).astype("f4")
    files = [
        write("a.tif", PIXELS[0]),
        write("b.tif", wide, transform=from_origin(WEST - 90, NORTH + 60, 30, 30), nodata=-99999),
        write("c.tif", with_hole(-32768, "i2")[2:], nodata=-32768),
    ]
    assert np.array_equal(clusters(files), holed)


def test_mixed_resolutions_go_onto_the_finest_grid():
    coarse = write("coarse.tif", PIXELS[0, :30, :40], transform=from_origin(WEST + 60, NORTH, 60, 60))
    labels, result = classify("kmeans", [coarse, write("fine.tif", PIXELS[3])], "--classes", 4)
    with rasterio.open("out.tif") as image:
        assert image.transform == from_origin(WEST + 60, NORTH, 30, 30)
    assert "finest grid" in result["messages"][0]
    assert np.array_equal(
        labels, clusters(write("stack.tif", [PIXELS[0, :30, :40].repeat(2, 0).repeat(2, 1), PIXELS[3, :60, 2:82]]))
    )
    far = write("far.tif", PIXELS[0], transform=from_origin(0, 0, 30, 30))
    assert "does not overlap" in refusal("kmeans", "fine.tif", far, "new.tif")


@pytest.mark.parametrize("command", ["kmeans", "isodata", "hindu", "mindist", "parallelepiped", "maxlik"])
@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 1, 1), (1, 9, 40), (200, 20, 30)])
def test_odd_shapes_work_or_say_why(command, shape):
    image = write("in.tif", np.random.default_rng(0).integers(1, 200, shape, "u1"))
    sites = write("sites.tif", (np.arange(shape[1] * shape[2]).reshape(shape[1:]) % 2 + 1).astype("u1"))
    words = [] if command in ("kmeans", "isodata", "hindu") else ["--training", sites]
    done = run(command, image, "out.tif", *words, status=None)
    if done.returncode:
        assert command in ("isodata", "hindu") and done.returncode == 3 and "MINMAXCL" in done.stderr
    else:
        assert read("out.tif").shape == (1, *shape[1:]) and 0 < read("out.tif").min() <= read("out.tif").max() < 255


def test_negative_and_tiny_values(holed):
    assert np.array_equal(clusters(write("in.tif", (with_hole(np.nan, "f8") - 512) / 2**40)), holed)


def test_a_container_lists_its_images():
    with netcdf_file("in.nc", "w") as file:
        file.createDimension("y", 80)
        file.createDimension("x", 100)
        for name, band in zip(["red", "nir"], PIXELS[2:]):
            file.createVariable(name, "f4", ("y", "x"))[:] = band
    names = refusal("kmeans", "in.nc", "out.tif").partition("use: ")[2].split()
    assert len(names) == 2 and len(np.unique(clusters(names))) == 4


def test_georeferencing_is_kept_as_it_is():
    points = [GroundControlPoint(row, col, 10 + col / 99, 50 - row / 99) for row in (0, 80) for col in (0, 100)]
    unit, zero = [1.0] + [0.0] * 19, [0.0] * 20
    rpcs = RPC(0, 1, 50, 1, unit, zero, 40, 40, 10, 1, unit, zero, 50, 50)
    rotated = Affine(20, 10, WEST, 10, -20, NORTH)
    places = {"none": UNPLACED, "rotated": {"transform": rotated}, "no_crs": {"crs": None}}
    places |= {"gcps": {"transform": None, "crs": "EPSG:4326", "gcps": points}, "rpcs": UNPLACED | {"rpcs": rpcs}}
    outputs = {}
    for name, place in places.items():
        done = run(
            "kmeans", write(f"{name}.tif", PIXELS, **place), f"{name}_out.tif", "--window", "10,20,30,40", "--json"
        )
        assert not done.stderr and ('"hectares": null' in done.stdout) == (name != "rotated")
        outputs[name] = rasterio.open(f"{name}_out.tif")
    assert outputs["none"].transform.is_identity and outputs["none"].crs is None and outputs["no_crs"].crs is None
    assert outputs["rotated"].transform == Affine(20, 10, WEST + 400, 10, -20, NORTH - 300)
    kept, crs = outputs["gcps"].gcps
    assert crs == "EPSG:4326" and [(p.row + 20, p.col + 10, p.x) for p in kept] == [(p.row, p.col, p.x) for p in points]
    assert (outputs["rpcs"].rpcs.line_off, outputs["rpcs"].rpcs.samp_off) == (20, 40)


POSIX_NAME = pytest.mark.posix("? and : in the names of files")


@pytest.mark.parametrize(
    "name",
    ["a b,c.tif", "k=8.tif", "in=x.tif", "t(1,1,5,5)", "[é]#%20!.tif", "-x.tif"]
    + [pytest.param(name, marks=POSIX_NAME) for name in ("[é]#?%20!.tif", "zip:x.tif")],
)
def test_awkward_names(holed, name):
    shutil.move(write("in.tif", with_hole(0)), name)
    out = f"out {name}.tif"
    done = run(
        "kmeans",
        name,
        out,
        "NCLUST=4",
        env={"LANG": "C", "LC_ALL": "C"} | {k: v for k, v in os.environ.items() if "PYTHON" in k or k == "HOME"},
    )
    assert name in done.stdout and np.array_equal(read(Path(out).resolve())[0], holed)


def test_faulty_images_get_one_line():
    Path("text.tif").write_text("not an image")
    empty = write("empty.tif", np.zeros((2, 9, 9), "u1"), nodata=0)
    write("complex.tif", np.ones((9, 9), "c8"))
    image = write("in.tif", PIXELS)
    for words, cause in [
        (["text.tif"], "not a raster"),
        (["gone.tif"], "does not exist"),
        (["complex.tif"], "complex"),
        ([empty], "no valid pixel"),
        ([image, "--window", "90,0,20,20"], "outside"),
        ([image, "--bbox", "0,0,1,1"], "outside"),
        ([image, "--bands", "5"], "no band 5"),
    ]:
        for command in ("kmeans", "hindu"):
            error = refusal(command, words[0], "out.tif", *words[1:])
            assert words[0] in error and cause in error


@pytest.mark.parametrize("kept", [0.3, 0.9])
@pytest.mark.parametrize(
    ("driver", "options"),
    [
        *((driver, options) for driver, _, options in FORMATS if driver != "VRT"),
        ("GTiff", {"interleave": "band"}),
        *((driver, {}) for driver in ("PCIDSK", "PNG", "JPEG", "JP2OpenJPEG", "EHdr")),
    ],
)
def test_truncated_files(driver, options, kept):
    rasterio.shutil.copy(
        write("in.tif", np.tile(PIXELS[:3], (1, 4, 4))),
        "cut.jp2" if "JP2" in driver else "cut.x",
        driver=driver,
        **options,
    )
    name = "cut.jp2" if "JP2" in driver else "cut.x"
    os.truncate(name, int(os.path.getsize(name) * kept))
    assert name in refusal("kmeans", name, "out.tif")


@pytest.mark.parametrize("interleave", ["pixel", "band"])
def test_a_large_plain_file_cut_short(interleave):
    write("in.tif", np.tile(PIXELS, (1, 26, 21)), interleave=interleave)
    rasterio.shutil.copy("in.tif", "in.vrt", driver="VRT")
    os.truncate("in.tif", os.path.getsize("in.tif") - 100)
    for name in ("in.tif", "in.vrt"):
        assert "truncated" in refusal("kmeans", name, "out.tif")


def test_masks(holed):
    image = write("in.tif", PIXELS)
    assert np.array_equal(clusters(image, "--mask", write("m.tif", (~HOLE).astype("u1"))), holed)
    coarse = {"transform": from_origin(WEST, NORTH, 60, 60)}
    scl = write("SCL.tif", np.where(HOLE, 9, 4 + PIXELS[0] % 2)[::2, ::2].astype("u1"), **coarse)
    assert np.array_equal(clusters(image, "--mask", scl, "--mask-values", "4,5"), holed)
    qa = write("QA_PIXEL.tif", np.where(HOLE, 8 << PIXELS[0] % 2, PIXELS[0] % 8).astype("u2"))
    assert np.array_equal(clusters(image, "--mask", qa, "--mask-bits", "3,4"), holed)
    polygons = [(square(0, 0, 100, 10), {}), (square(0, 5, 50, 40), {}), (square(-5, 30, 200, 90), {})]
    assert np.array_equal(clusters(image, "--mask", write_sites("m.geojson", polygons)), holed)
    assert np.array_equal(clusters(image, "--mask", "m.geojson", "--window", "40,5,30,30") == 255, HOLE[5:35, 40:70])


def test_a_mask_in_another_crs():
    west, south, east, north = transform_bounds(GRID["crs"], "EPSG:4326", WEST, NORTH - 2400, WEST + 1500, NORTH)
    place = {"crs": "EPSG:4326", "transform": from_origin(west - 1, north + 1, (east - west + 1) / 9, 0.5)}
    labels = clusters(
        write("in.tif", PIXELS), "--mask", write("m.tif", np.ones((9, 9), "u1"), **place), "--memory", "64K"
    )
    assert south < north and (labels[:, :50] != 255).all() and (labels[:, 50:] == 255).all()


def test_a_crs_that_tiff_cannot_hold_is_kept():
    image = write(
        "in.tif",
        PIXELS,
        crs="+proj=ob_tran +o_proj=longlat +o_lat_p=40 +lon_0=10 +R=6371000",
        transform=from_origin(0, 9, 0.1, 0.1),
    )
    assert Path("in.tif.aux.xml").exists()
    clusters(image)
    assert rasterio.open("out.tif").crs == rasterio.open(image).crs and "Class 4" in Path("out.tif.aux.xml").read_text()


def test_creation_options():
    expected = clusters(write("in.tif", PIXELS))
    assert np.array_equal(clusters("in.tif", "--co", "compress=lzw", "--co", "TILED=NO"), expected)
    assert rasterio.open("out.tif").profile["compress"] == "lzw" and not rasterio.open("out.tif").profile["tiled"]
    for format in ("GTiff", "COG"):
        assert "COMPRES" in refusal("kmeans", "in.tif", "new.tif", "--co", "COMPRES=LZW", "-f", format, status=2)
    assert "--co" in refusal("kmeans", "in.tif", "new.tif", "--co", "COMPRESS=JPEG")


def test_masks_across_the_antimeridian():
    globe = np.ones((180, 360), "u1")
    globe[:, 1:359] = 0
    mask = write("globe.tif", globe, crs="EPSG:4326", transform=from_origin(-180, 90, 1, 1))
    halves = [[[[w, -18], [e, -18], [e, -16], [w, -16], [w, -18]]] for w, e in ((179, 180), (-180, -179))]
    polygons = write_sites("fiji.geojson", [({"type": "MultiPolygon", "coordinates": halves}, {})], None)
    degrees = write("degrees.tif", PIXELS, crs="EPSG:4326", transform=from_origin(179.5, -16.5, 0.01, 0.01))
    metres = write("metres.tif", PIXELS, crs="EPSG:32760", transform=from_origin(780_000, 8_150_000, 900, 900))
    for image in (degrees, metres):
        for each in (mask, polygons):
            assert (clusters(image, "--mask", each) != 255).all(), (image, each)


def test_control_points_are_not_taken_for_a_map_grid():
    points = [GroundControlPoint(row, col, WEST - 30 * col, NORTH - 30 * row) for row in (0, 80) for col in (0, 100)]
    image, mask = write("in.tif", PIXELS, transform=None, gcps=points), write("m.tif", PIXELS[0])
    assert "cannot be aligned" in refusal("kmeans", image, "out.tif", "--mask", mask)


def test_heights_beside_an_image_leave_its_fill_alone():
    heights = write("heights.tif", PIXELS[0] + 9)
    files = [write(f"B{band}.tif", values) for band, values in enumerate(with_hole(0), 1)]
    for image in ([write("in.tif", with_hole(0))], files):
        assert np.array_equal(clusters([*image, heights]) == 255, HOLE)


@pytest.mark.parametrize("out", ["o.dat", "o.img", "o.pix", "o.png"])
@pytest.mark.parametrize("transform", [Affine(26, 10, WEST, 15, -17, NORTH), Affine(-30, 0, WEST, 0, 30, NORTH)])
def test_a_format_keeps_the_grid_or_is_refused(out, transform):
    done = run("kmeans", write("in.tif", PIXELS, transform=transform), out, status=None)
    if done.returncode:
        assert "cannot hold this image's georeferencing" in done.stderr and os.listdir() == ["in.tif"]
    else:
        assert rasterio.open(out).transform.almost_equals(transform)


def test_three_spellings_of_a_window():
    image = write("in.tif", PIXELS)
    expected = clusters(write("cut.tif", PIXELS[[3, 0], 20:60, 10:40]))
    bbox = f"{WEST + 300},{NORTH - 1800},{WEST + 1200},{NORTH - 600}"
    for words in (
        [image, "-b", "4,1", "--window", "10,20,30,40"],
        [image, "BANDS=(4,1)", f"BBOX={bbox}"],
        [f"{image}(21,11,40,30:4,1)"],
    ):
        assert np.array_equal(clusters(*words), expected)
        with rasterio.open("out.tif") as out:
            assert out.transform == from_origin(WEST + 300, NORTH - 600, 30, 30)


def test_sampling_is_even_over_stripes_and_sparse_data():
    stripes = np.broadcast_to(np.arange(1200) % 4 * 50 + 1, (1, 1000, 1200)).astype("u1").copy()
    sparse = stripes * (np.arange(1000)[:, None] % 100 == 7).astype("u1")
    for pixels in (stripes, stripes.transpose(0, 2, 1), sparse):
        run(
            "kmeans",
            write("in.tif", pixels, nodata=0),
            "out.tif",
            "NCLUST=4",
            "SAMPLE=4000",
            "OUTSTAT=s.json",
            "--overwrite",
        )
        counts = [each["count"] for each in json.loads(Path("s.json").read_text())["classes"]]
        assert 3200 <= sum(counts) <= 4000 and np.ptp(counts) < 200


@pytest.mark.parametrize(
    ("name", "format", "driver"),
    [
        ("o.tif", "--", "GTiff"),
        ("o.tif", "cog", "GTiff"),
        ("o.dat", "--", "ENVI"),
        ("o.img", "--", "HFA"),
        ("o.pix", "--", "PCIDSK"),
        ("o.png", "--", "PNG"),
    ],
)
def test_output_formats_keep_classes_names_and_colours(name, format, driver):
    image = write("in.tif", with_hole(0))
    sites = write_sites(
        "s.geojson", [(square(0, 0, 9), {"class": "<b>& Forêt"}), (square(60, 60, 9), {"class": "=SUM(A1)"})]
    )
    expected, _ = classify("mindist", image, "--training", sites)
    run("mindist", image, name, "--training", sites, f"FORMAT={format}")
    with rasterio.open(name) as out, rasterio.open("out.tif") as plain:
        assert out.driver == driver and np.array_equal(out.read(1), expected) and out.nodata == 255
        assert out.transform == GRID["transform"] and out.crs.to_epsg() == 32618
        assert out.colormap(1)[2] == plain.colormap(1)[2]
    for path in Path().glob("o.*"):  # A header may hold only the start of a long path.
        assert b".isoclass-" not in path.read_bytes() and os.getcwdb()[:30] not in path.read_bytes()
    assert [each["name"] for each in classify("mindist", image, "--training", name)[1]["classes"]] == [
        "<b>& Forêt",
        "=SUM(A1)",
    ]
    if shutil.which("gdalinfo"):
        assert "1: <b>& Forêt" in subprocess.run(["gdalinfo", name], capture_output=True, text=True).stdout
