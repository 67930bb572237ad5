"""Which band is which, and in what units."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rasterio
from rasterio.transform import Affine
from shore import BANDS, COLOURS, PIXELS, PLACE, assert_right_map, band_files, on_shore, right_map
from signature_support import COVERS
from support import SHORE, TRAINING, classify, read, refusal, report, run

SHUFFLE = [2, 1, 0, 5, 3, 4]


def trained(inputs, *words):
    run("train", *([inputs] if isinstance(inputs, str) else inputs), "s.json", "--training", TRAINING, *words)
    return "--signatures", "s.json"


@pytest.mark.parametrize("pattern", ["{}, central wavelength 0 nm", "S2_SR_{}_median", "reflectance ({})"])
def test_a_band_number_counts_whatever_surrounds_it(pattern):
    names = [pattern.format(BANDS[at].replace("B0", "B")) for at in SHUFFLE]
    assert_right_map(on_shore("in.tif", PIXELS[SHUFFLE], names), "--signatures", COVERS)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([f"field_{each}" for each in COLOURS], ["Blue", "GREEN", "x-red", "near infrared", "swir1", "swir_2"]),
        (
            ["ndvi", "dem", "slope", "vv", "vh", "evi"],
            [f"2024_{each}" for each in ("ndvi", "dem", "slope", "vv", "vh", "evi")],
        ),
        ([f"a_{n}_2023060{n % 2}" for n in range(6)], [f"b_{n}_20240701" for n in range(6)]),
    ],
)
def test_files_told_apart_by_a_word(before, after):
    words = trained(band_files("{}.tif", before))
    files = band_files("{}.tif", after)
    assert_right_map([files[at] for at in SHUFFLE], *words)


@pytest.mark.parametrize("pattern", ["ndvi_2023{:02}01", "ndvi_2023-{:02}-01", "MOD13Q1.A2023{:02}1.h18v04"])
def test_a_series_named_by_date_goes_by_position_even_under_cloud(pattern):
    words = trained(band_files("{}.tif", map(pattern.format, range(1, 7))))
    later = list(map(pattern.format, range(2, 8)))
    assert_right_map(band_files("{}.tif", later), *words)
    assert (
        "fit some class"
        in classify("maxlik", band_files("{}.tif", later, PIXELS // 50 + 200), *words)[1]["messages"][-1]
    )


@pytest.mark.parametrize("names", [None, ["u", "v", "w", "x", "y", "z"]])
def test_unrelated_names_stand_only_if_the_pixels_fit(names):
    assert_right_map(on_shore("in.tif", PIXELS, names), "--signatures", COVERS)
    for order in ([2, 1, 0, 3, 4, 5], SHUFFLE):
        error = refusal("maxlik", on_shore("in.tif", PIXELS[order], names), "new.tif", "--signatures", COVERS)
        assert "--bands" in error and "--by-position" in error
        assert_right_map("in.tif", "--signatures", COVERS, "--bands", ",".join(map(str, np.argsort(order) + 1)))
    cloud = on_shore("cloud.tif", PIXELS // 50 + 240, names)
    assert "--by-position" in refusal("maxlik", cloud, "new.tif", "--signatures", COVERS)
    classify("maxlik", cloud, "--signatures", COVERS, "--by-position")


def test_places_in_an_unnamed_file():
    words = trained(on_shore("in.tif", np.r_[PIXELS[::-1], PIXELS[:2] // 2 + 1]), "--bands", "6,5,4,3,2,1")
    assert "band 7" in refusal("maxlik", "in.tif", "new.tif", *words, "--bands", "2-7")
    assert_right_map("in.tif", *words)
    assert_right_map("in.tif", *words, "--bands", "1-6")
    assert_right_map(on_shore("cut.tif", PIXELS), *words)


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("LC08_L2SP_014034_20230601_SR_B{}.TIF", "234567"),
        ("T18SVG_20230601T155819_B{}_20m.tif", ["02", "03", "04", "8A", 11, 12]),
    ],
)
def test_landsat_5_on_other_sensors(pattern, numbers):
    words = trained(band_files("LT05_L2SP_014034_19980601_SR_B{}.TIF", "123457"))
    files, coastal = band_files(pattern, numbers), on_shore(pattern.format("01"), PIXELS[0] // 2 + 1)
    assert_right_map(files, *words)
    assert_right_map([coastal, *files[::-1]], *words)
    assert "443 nm" in refusal("maxlik", coastal, *files[:4], files[5], "new.tif", *words)


def test_wavelengths_in_an_envi_header():
    def cube(name, order, unit):
        on_shore(f"{name}.dat", PIXELS[order], driver="ENVI")
        centres = np.array([490, 560, 665, 842, 1610, 2190])[order] / {"Nanometers": 1, "Micrometers": 1000}[unit]
        with open(f"{name}.hdr", "a") as header:
            header.write(f"wavelength units = {unit}\nwavelength = {{{', '.join(map(str, centres))}}}\n")
        return f"{name}.dat"

    words = trained(cube("a", list(range(6)), "Nanometers"))
    assert_right_map(cube("b", SHUFFLE, "Micrometers"), *words)


def test_one_dates_signatures_on_a_stack_of_two():
    assert "12 (" in refusal("maxlik", SHORE, SHORE, "new.tif", "--signatures", COVERS)


def test_grass_lists_its_bands_in_another_order():
    run("signatures", COVERS, "--bands", "3,2,1,6,4,5", "--band-names", "b.3,b.2,b.1,b.6,b.4,b.5", "-o", "s.sig")
    assert_right_map(on_shore("in.tif", PIXELS), "--signatures", "s.sig")
    assert_right_map("in.tif", "--signatures", "s.sig", "--bands", "3,2,1,6,4,5")


def test_bands_by_name():
    files = band_files("LC09_L1TP_014034_B{}.TIF", "234567")
    assert classify("kmeans", files, "--bands", "red,NIR,b06")[1]["bands"] == ["B4", "B5", "B6"]
    assert "or B02, B03" in refusal("kmeans", SHORE, "new.tif", "--bands", "purple")


@pytest.mark.parametrize(
    "name", ["MSK_CLDPRB_20m", "T18SVG_AOT_10m", "T18SVG_TCI_10m", "x_udm2_clip", "LC08_T1_SZA", "WVP"]
)
def test_layers_that_are_not_light(name):
    files = band_files("T18SVG_{}.tif", BANDS)
    assert f"{name}.tif is a" in refusal("kmeans", *files, on_shore(f"{name}.tif", PIXELS[0]), "new.tif")
    stack = on_shore("stack.tif", [*PIXELS, PIXELS[0]], [*BANDS, f"{name}, a layer"])
    assert "has as band 7" in refusal("maxlik", stack, "new.tif", "--training", TRAINING)
    assert_right_map(stack, "--training", TRAINING, "--bands", "1-6")


def test_names_that_only_resemble_such_layers():
    for inputs in (
        on_shore("T18SVG_TCI_10m.tif", PIXELS[:3]),
        on_shore("masked_by_SCL.tif", PIXELS),
        band_files("SAA_{}.tif", BANDS),
    ):
        classify("kmeans", inputs, "--sample", 500)


def test_neighbouring_scenes_and_dates_of_one_place():
    def moved(name, columns):
        return on_shore(name, PIXELS, transform=PLACE["transform"] * Affine.translation(columns, 0))

    error = refusal("kmeans", moved("west.tif", 0), moved("east.tif", 400), "new.tif")
    assert "--each" in error and "--composite" in error and "--bbox" in error
    assert classify("kmeans", ["west.tif", "east.tif"], "--bbox", "0,0,1e7,1e7")[0].shape == (512, 112)
    assert classify("kmeans", ["west.tif", moved("later.tif", 12)])[0].shape == (512, 500)


@pytest.mark.parametrize("name", ["in.tif", "in.png"])
def test_a_paletted_image(name):
    indexes = np.random.default_rng(0).integers(1, 5, (40, 40), "u1")

    def paletted(colours):
        with rasterio.open(name, "w", width=40, height=40, count=1, dtype="uint8") as image:
            image.write(indexes, 1)
            image.write_colormap(1, colours)

    paletted({1: (10, 10, 90), 2: (250, 250, 0), 3: (12, 20, 80), 4: (248, 240, 0)})
    assert "gdal_translate -expand rgb" in refusal("kmeans", name, "new.tif")
    assert classify("kmeans", name, "--bands", 1, "--classes", 4)[0].tolist() == indexes.tolist()
    if shutil.which("gdal_translate"):
        subprocess.run(["gdal_translate", "-q", "-expand", "rgb", name, "rgb.tif"], check=True)
        assert np.array_equal(classify("kmeans", "rgb.tif", "--classes", 2)[0], 2 - indexes % 2)
    paletted({level: (level,) * 3 for level in range(256)})
    classify("kmeans", name, "--classes", 4)


COUNTS = PIXELS.astype("u2") * 12 + 200
UNITS = {
    "before 2022": (COUNTS, 1e-4, 0),
    "since 2022": (COUNTS + 1000, 1e-4, -0.1),
    "landsat": ((COUNTS + 2000) * 4, 2.5e-5, -0.2),
    "bare counts": (COUNTS, None, 0),
    "bare reflectance": (COUNTS / 1e4, None, 0),
}


def in_units(kind):
    pixels, scale, offset = UNITS[kind]
    return on_shore(f"{kind}.tif", pixels, BANDS, scale, offset)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("before 2022", "since 2022"),
        ("since 2022", "landsat"),
        ("bare counts", "since 2022"),
        ("landsat", "bare reflectance"),
        ("before 2022", "bare counts"),
    ],
)
def test_signatures_are_converted_to_the_images_units(first, second):
    words, image = trained(in_units(first)), in_units(second)
    assert assert_right_map(image, *words)["fit_percent"] > 80
    for command in ("mindist", "parallelepiped"):
        assert (
            classify(command, image, *words)[0] == classify(command, SHORE, "INSTAT=" + str(COVERS))[0]
        ).mean() > 0.99


def test_components_and_joined_signatures_are_converted_too():
    run("pca", in_units("before 2022"), "a.tif", "--save-transform", "t.json", "--components", 2)
    run("pca", in_units("landsat"), "b.tif", "--transform", "t.json")
    assert np.allclose(read("a.tif"), read("b.tif"), atol=1e-2)
    for kind in ("before 2022", "landsat"):
        run("train", in_units(kind), f"{kind}.json", "--training", TRAINING)
    run("signatures", "before 2022.json", "landsat.json", "-o", "both.json")
    assert_right_map("landsat.tif", "--signatures", "both.json")


def test_scale_keeps_known_units():
    words = trained(in_units("since 2022"))
    run("scale", in_units("landsat"), "byte.tif", "--percentiles", "0,100")
    assert (classify("maxlik", "byte.tif", *words)[0] == right_map()).mean() > 0.97


@pytest.mark.parametrize("kind", ["since 2022", "landsat"])
def test_angles_are_taken_at_the_true_zero(kind):
    words = trained(in_units(kind))
    shaded = (COUNTS / 2e4 - UNITS[kind][2]) / UNITS[kind][1]
    found, _ = classify("mindist", on_shore("shade.tif", shaded, BANDS, *UNITS[kind][1:]), *words, "--metric", "angle")
    assert np.array_equal(
        found, classify("mindist", in_units("bare counts"), "--training", TRAINING, "--metric", "angle")[0]
    )


def test_the_share_that_fits_is_reported_and_a_low_one_warns():
    done = run("maxlik", SHORE, "out.tif", "--signatures", COVERS)
    assert "% of the pixels fit some class" in done.stdout and not done.stderr
    for pixels in (PIXELS.astype("u2") + 300, PIXELS.astype("u2") * 6, PIXELS // 60 + 250):
        done = run(
            "mindist", on_shore("in.tif", pixels, BANDS), "out.tif", "--signatures", COVERS, "--overwrite", "--json"
        )
        assert json.loads(done.stdout)["fit_percent"] < 50 and "fit some class" in done.stderr


def test_a_scene_of_sea_alone_fits():
    found, result = classify(
        "maxlik",
        on_shore("sea.tif", PIXELS[:, right_map() == 1][:, :10_000].reshape(6, 100, 100)),
        "--signatures",
        COVERS,
    )
    assert (found == 1).mean() > 0.95 and result["fit_percent"] > 90


def test_version_2_records_identity_and_units_in_every_format():
    trained(band_files("LC08_L1TP_B{}.TIF", "234567", scale=2e-5, offset=-0.1))
    details = {"common_name": "red", "wavelength": 655, "scale": 2e-5, "offset": -0.1}
    for name in ("s.json", "s.sig", "s.gsg"):
        report("signatures", "s.json", "-o", f"copy{name}")
        report("signatures", f"copy{name}", "-o", f"{name}.json")
        document = json.loads(Path(f"{name}.json").read_text())
        assert document["version"] == 2 and document["band_details"][2] == details
