"""Products as they are downloaded."""

import json
import os
import re
import shutil
from pathlib import Path

import made_products as made
import numpy as np
import pytest
import rasterio.shutil
from server import serving
from support import centroids, classify, read, real, refusal, report, run, write


@pytest.fixture
def covers():
    run("train", made.landsat("LT05", "19990601"), "covers.json", "--training", made.sites())
    return "--signatures", "covers.json"


def at_30_m(labels):
    at = ((np.arange(made.SIDE) + 0.5) * len(labels) / made.SIDE).astype(int)
    return labels[np.ix_(at, at)]


@pytest.mark.parametrize("command", ["maxlik", "mindist"])
@pytest.mark.parametrize(
    "make", [made.landsat, made.hls, made.sentinel2, lambda: made.sentinel2("0214"), lambda: made.landsat(level="L1TP")]
)
def test_one_signature_file_maps_one_ground_from_every_sensor(covers, make, command):
    labels, result = classify(command, product := make(), *covers)
    assert (at_30_m(labels) == made.EXPECTED).all()
    trained = [np.interp(list(made.LANDSAT["LT05"].values()), made.WAVELENGTHS, cover) for cover in made.COVERS]
    assert np.allclose(centroids(result), trained, atol=0.001)
    assert result["tallies"]["cloud"] == (labels == 255).sum()
    assert any("haze" in message for message in result["messages"]) == ("L1TP" in product)


def test_every_packaging_gives_the_same_map_and_unpacks_nothing():
    name, safe = made.landsat(), made.sentinel2()
    forms = {name: [made.packed(name, "tar"), made.packed(name, "gztar"), f"{name}/{name}_MTL.txt", f"{name}/"]}
    forms[safe] = [made.packed(safe, "zip"), f"{safe}/MTD_MSIL2A.xml"]
    before = {*os.listdir(), "out.tif", "out.tif.aux.xml"}
    for folder, others in forms.items():
        expected, result = classify("kmeans", folder, "--classes", 3)
        for other in others:
            labels, same = classify("kmeans", other, "--classes", 3)
            assert (labels == expected).all() and same | {"inputs": result["inputs"]} == result
    assert set(os.listdir()) == before


@pytest.mark.parametrize("version", ["1.0.0", "1.1.0", "without factors"])
def test_a_stac_item_gives_its_folders_map_and_keeps_its_secret(version):
    item = made.stac_item(safe := made.sentinel2(), version)
    expected, result = classify("kmeans", safe, "--classes", 3)
    with serving() as server:
        for given in item, f"{server.url}/{item}?sig=hush":
            labels, same = classify("kmeans", given, "--classes", 3)
            assert (labels == expected).all() and np.allclose(centroids(same), centroids(result))
    assert "hush" not in json.dumps(same) and b"hush" not in Path("out.tif").read_bytes()


def test_an_offset_that_a_catalogue_has_applied_is_not_applied_again():
    item = made.stac_item(safe := made.sentinel2("0214"), **{"earthsearch:boa_offset_applied": True})
    assert np.allclose(*(centroids(classify("kmeans", each, "--classes", 3)[1]) for each in (item, safe)))


def test_an_item_of_another_sensor_gives_its_bands_with_a_common_name():
    name = made.landsat()
    for colour, band in ("red", 4), ("nir", 5), ("other", 6):
        shutil.copy(f"{name}/{name}_SR_B{band}.TIF", f"{colour}.tif")
    assets = {key: {"href": f"{key}.tif", "eo:bands": [{"common_name": key}]} for key in ("red", "nir")}
    item = {"type": "Feature", "id": "../x", "properties": {}, "assets": assets | {"other": {"href": "other.tif"}}}
    Path("item.json").write_text(json.dumps(item))
    result = classify("kmeans", "item.json")[1]
    assert result["bands"] == ["red", "nir"] and "/" not in result["product"]


def test_an_item_on_a_server_may_not_name_local_files():
    item = Path(made.stac_item(safe := made.sentinel2()))
    item.write_text(item.read_text().replace('"./', f'"{Path(safe).resolve().as_uri()}/'))
    classify("kmeans", item)
    with serving() as server:
        assert "only a local item" in refusal("kmeans", f"{server.url}/{item}", "other.tif")


def test_a_band_that_is_a_vrt_does_not_lead_out_of_its_product():
    name, other = made.landsat(), made.landsat(date="20230701")
    rasterio.shutil.copy(Path(f"{other}/{other}_SR_B4.TIF").resolve(), f"{name}/{name}_SR_B4.TIF", driver="VRT")
    assert "SR_B4.TIF" in refusal("kmeans", made.packed(name, "tar"), "out.tif")


def test_bands_go_by_name_and_numbers_count_through_the_usual_ones():
    name, later = made.landsat(), made.landsat(date="20230701")
    for wanted, bands in ("red,B5,coastal", ["B4", "B5", "B1"]), ("1,6", ["B2", "B7"]):
        assert classify("kmeans", name, "--bands", wanted)[1]["bands"] == bands
    assert "1 to 6" in refusal("kmeans", name, "x.tif", "--bands", "7")
    result = classify("kmeans", [name, later], "--bands", "red,nir")[1]
    assert result["bands"] == ["B4_2023-06-01", "B5_2023-06-01", "B4_2023-07-01", "B5_2023-07-01"]
    assert len(classify("kmeans", [name, made.sentinel2()])[1]["bands"]) == 16


def test_coarser_resolutions(covers):
    safe = made.sentinel2()
    labels, result = classify("kmeans", safe, "--resolution", 20)
    assert labels.shape == (90, 90) and "B8" not in result["bands"]
    assert (classify("maxlik", safe, "--resolution", 60, *covers)[0] == made.EXPECTED[1::2, 1::2]).all()
    assert classify("threshold", safe, "--resolution", 60, "--bands", "nir")[0].shape == (30, 30)
    assert "ships no files at 20 m" in refusal("kmeans", made.landsat(), "x.tif", "--resolution", 20)


def test_band_files_keep_their_numbers_and_clouds_and_gain_their_units(covers):
    files = sorted(Path(made.landsat()).glob("*_B[2-7].TIF"))
    labels, result = classify("maxlik", files, *covers)
    assert (labels == made.EXPECTED)[~made.CLOUD].all() and (labels != 255).all() and centroids(result).min() > 7000
    files = sorted(Path(made.sentinel2()).rglob("R20m/*_B*.tif"))
    assert (at_30_m(classify("maxlik", files, *covers)[0]) == made.EXPECTED)[~made.CLOUD].all()


def test_other_commands_work_in_reflectance():
    name = made.landsat()
    assert 0 < report("threshold", name, "t.tif", "--bands", "nir")["parameters"]["thresholds"][0] < 0.3
    assert max(report("scale", name, "bytes.tif")["parameters"]["high"]) < 1
    assert (classify("hindu", "bytes.tif", "MINMAXCL=2,9")[0] == 255).sum() == made.CLOUD.sum()
    result = report("pca", name, "pc.tif")
    assert np.allclose(np.nanvar(read("pc.tif")[0]), result["components"][0]["variance"], rtol=0.01)
    assert np.allclose(result["mean"], made.COVERS.mean(0), atol=0.02)


def test_the_map_records_its_product_and_hands_it_on():
    classify("kmeans", name := made.landsat())
    run("majority", "out.tif", "smooth.tif")
    with rasterio.open("smooth.tif") as image:
        assert (image.tags()["ISOCLASS_PRODUCT"], image.tags()["ISOCLASS_DATE"]) == (name, "2023-06-01")


def test_cloud_is_named_and_can_be_kept():
    name = made.landsat(cloud=np.ones_like(made.CLOUD))
    assert re.search("all cloud.*--keep-clouds", refusal("kmeans", name, "out.tif"))
    assert (classify("kmeans", name, "--keep-clouds")[0] != 255).all()
    name = made.landsat(cloud=np.arange(made.CLOUD.size).reshape(made.CLOUD.shape) >= 30)
    assert "99% cloud" in run("kmeans", name, "few.tif").stderr


def test_bad_products_say_what_is_wrong():
    name, safe = made.landsat(), made.sentinel2()
    for archive in made.packed(name, "tar"), made.packed(name, "gztar"), made.packed(safe, "zip"):
        os.truncate(archive, os.path.getsize(archive) // 2)
        assert "cut short" in refusal("kmeans", archive, "out.tif")
    assert "is a product" in refusal("kmeans", name, archive, "--overwrite", status=2)
    os.remove(f"{name}/{name}_SR_B5.TIF")
    assert "lacks its band B5 (nir)" in refusal("kmeans", name, "out.tif")
    os.remove(f"{name}/{name}_QA_PIXEL.TIF")
    assert "--keep-clouds" in refusal("kmeans", name, "out.tif", "--bands", "red")
    os.truncate(f"{name}/{name}_MTL.txt", 900)
    assert "cut short" in refusal("kmeans", name, "out.tif")
    assert "no product that isoclass knows" in refusal(
        "kmeans", made.packed(f"{safe}/GRANULE", "zip").replace("GRANULE", f"{safe}/GRANULE"), "out.tif"
    )
    assert "holds 2 products" in refusal("kmeans", ".", "out.tif")


def test_a_batch_maps_the_good_names_the_bad_and_resumes(covers):
    os.mkdir("downloads"), os.mkdir("maps")
    cloudy = made.landsat(date="20230701", cloud=np.ones_like(made.CLOUD))
    shutil.move(made.packed(made.landsat(), "tar"), "downloads"), shutil.move(cloudy, "downloads")
    whole = Path(made.packed(safe := made.sentinel2(), "zip")).read_bytes()
    Path("downloads/download.zip").write_bytes(whole[:9000])
    words = (
        "maxlik",
        *sorted(Path("downloads").iterdir()),
        "maps/{date}_{stem}.tif",
        "--each",
        "--skip-existing",
        *covers,
    )
    assert re.search(r"download.zip is cut short[\s\S]*2 done, 0 skipped, 1 failed", run(*words, status=1).stderr)
    assert (read(f"maps/2023-07-01_{cloudy}.tif") == 255).all()
    Path("downloads/download.zip").write_bytes(whole)
    run(*words)
    assert (at_30_m(read(f"maps/2023-06-05_{safe[:-5]}.tif")[0]) == made.EXPECTED).all()


@pytest.mark.parametrize("form", ["txt", "xml", "json"])
@pytest.mark.parametrize("level", ["L2SP", "L1TP"])
def test_every_form_of_the_mtl_file(covers, form, level):
    assert (classify("maxlik", made.landsat(level=level, form=form), *covers)[0] == made.EXPECTED).all()


def test_level_1c_masks_opaque_cloud_and_cirrus_and_keeps_snow(covers):
    safe = made.sentinel2_level_1()
    for product in safe, made.packed(safe, "zip"):
        labels, result = classify("maxlik", product, *covers)
        assert (at_30_m(labels) == made.EXPECTED).all()
        assert result["cloud_mask"] == "MSK_CLASSI" and result["tallies"]["cloud"] == (labels == 255).sum()


def test_level_1c_of_an_old_baseline_has_no_mask():
    labels, result = classify("kmeans", made.sentinel2_level_1(has_mask=False))
    assert result["cloud_mask"] == "none" and (labels != 255).all()


def overwrite_corner(path, value):
    with rasterio.open(path, "r+") as image:
        image.write(np.full((3, 3), value, image.dtypes[0]), 1, window=((0, 3), (0, 3)))


def test_a_saturated_pixel_is_no_reflectance():
    safe = made.sentinel2()
    overwrite_corner(next(Path(safe).rglob("*B11_20m.tif")), 65535)
    files = sorted(Path(safe).rglob("R20m/*_B*.tif"))
    for inputs, side in (safe, 6), (made.stac_item(safe), 6), (files, 3):
        labels, _ = classify("kmeans", inputs)
        assert (labels[:side, :side] == 255).all() and (labels[:20] == 255).sum() == side**2


def test_a_layer_that_is_not_coded_as_its_name_says_is_refused():
    safe = made.sentinel2()
    overwrite_corner(next(Path(safe).rglob("*SCL_20m.tif")), 100)
    assert re.search("value 100.*not coded as SCL.*--keep-clouds", refusal("kmeans", safe, "out.tif"))
    name = made.landsat()
    mask = write(f"{name}/{name}_QA_PIXEL.TIF", (~made.CLOUD).astype("u1"))
    assert "not coded as QA_PIXEL" in refusal("kmeans", name, "out.tif")
    labels, _ = classify("kmeans", name, "--keep-clouds", "--mask", mask, "--mask-values", 1)
    assert ((labels == 255) == made.CLOUD).all()


def test_a_band_that_is_read_coarser_than_it_ships_is_said():
    safe = made.sentinel2()
    assert not run("kmeans", safe, "whole.tif").stderr
    next(Path(safe).rglob("*B04_10m.tif")).unlink()
    assert re.search("warning: .* no 10 m file of B4, which is read at 20 m", run("kmeans", safe, "out.tif").stderr)
    assert not run("kmeans", safe, "coarse.tif", "--resolution", 20).stderr
    assert not run("kmeans", safe, "others.tif", "--bands", "green,nir").stderr


def advised_bands(error):
    assert not re.search("fetch|download|damaged|cut short", error)
    return re.search(r"--bands \S+", error)[0].split()


def test_an_mss_scene_that_was_made_without_a_band():
    name = made.landsat("LM01", "19771009", "L1GS", made_without="4")
    error = refusal("kmeans", name, "out.tif")
    assert "was made without its band B4" in error
    assert classify("kmeans", name, *advised_bands(error))[1]["bands"] == ["B5", "B6", "B7"]


def test_a_product_with_only_its_60_m_files(covers):
    safe = made.sentinel2()
    for folder in list(Path(safe).rglob("R[12]0m")):
        shutil.rmtree(folder)
    assert (classify("maxlik", safe, "--resolution", 60, *covers)[0] == made.EXPECTED[1::2, 1::2]).all()
    assert len(classify("kmeans", safe, "--resolution", 60)[1]["bands"]) == 9
    assert len(classify("kmeans", safe, *advised_bands(refusal("kmeans", safe, "other.tif")))[1]["bands"]) == 9


def test_metadata_that_is_laid_out_otherwise_is_not_called_damaged():
    metadata = Path(made.sentinel2(), "MTD_MSIL2A.xml")
    metadata.write_text("<Product><Other>1</Other></Product>")
    error = refusal("kmeans", metadata, "out.tif")
    assert "name the band files" in error and "fetch" not in error
    classify("kmeans", sorted(metadata.parent.rglob("R20m/*_B*.tif")))


def check_against_the_raw_files(product, values, is_clear):
    labels, result = classify("kmeans", product, "--classes", 3, "--change", 0)
    assert ((labels != 255) == is_clear).all()
    assert np.allclose(centroids(result), [values[:, labels == id].mean(1) for id in (1, 2, 3)], atol=1e-6)


def overwrite_first_row(path, values):
    with rasterio.open(path, "r+") as image:
        image.write(np.array([values], image.dtypes[0]), 1, window=((0, 1), (0, len(values))))


@pytest.mark.parametrize(
    ("mission", "level", "bands"), [("LT05", "L2SP", "123457"), ("LC09", "L2SP", "234567"), ("LC09", "L1GT", "234567")]
)
def test_landsat_gives_the_values_of_its_raw_files_under_every_flag(mission, level, bands):
    for form in "txt", "xml", "json":
        folder = Path(made.landsat(mission, level=level, form=form))
    files = [next(folder.glob(f"*_B{band}.TIF")) for band in bands]
    for unused in "B8", "ST_B10", "QA_RADSAT", "SZA":
        write(folder / f"{folder}_{unused}.TIF", np.ones((7, 7), "u2"))
    (quality,) = folder.glob("*QA_PIXEL.TIF")
    fill, dilated_cloud, cirrus, cloud, shadow, snow, water = 1, 21762, 54596, 22280, 23888, 30048, 21952
    overwrite_first_row(quality, [snow, water, water, fill, dilated_cloud, cirrus, cloud, shadow])
    overwrite_first_row(files[2], [9000, 9000, 0])  # The bands' footprints differ a little.
    is_clear = ~made.CLOUD
    is_clear[0, 2:8] = False

    numbers = np.concatenate([read(file) for file in files])
    if level == "L2SP":
        values = numbers * 2.75e-5 - 0.2
    else:
        values = (numbers * 2e-5 - 0.1) / np.sin(np.radians(30))
    for form in folder, *folder.glob("*MTL.*"):
        check_against_the_raw_files(form, values, is_clear)


@pytest.mark.parametrize(("baseline", "offset"), [("0214", 0), ("0400", -1000)])
def test_sentinel2_gives_the_values_of_its_raw_files_in_every_scene_class(baseline, offset):
    folder = Path(made.sentinel2(baseline))
    names = ["B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B11", "B12", "SCL"]
    files = [min(folder.glob(f"GRANULE/*/IMG_DATA/*/*_{name}_*")) for name in names]
    overwrite_first_row(files[-1], range(12))
    overwrite_first_row(files[0], [2000] * 30 + [0])
    layers = []
    for file in files:
        layer = read(file)[0]
        step = 3 * made.SIDE // len(layer)
        layers.append(layer.repeat(step, 0).repeat(step, 1))
    *numbers, scl = layers
    is_clear = ~np.isin(scl, [0, 1, 3, 8, 9, 10]) & np.all(numbers, axis=0)
    check_against_the_raw_files(folder, (np.array(numbers, float) + offset) / 1e4, is_clear)


def test_archives_of_level_1():
    _, tar = classify("isodata", made.packed(made.landsat(level="L1TP"), "tar"))
    _, zip = classify("isodata", made.packed(made.sentinel2_level_1(has_mask=False), "zip"))
    assert (tar["cloud_mask"], zip["cloud_mask"], len(tar["bands"]), len(zip["bands"])) == ("QA_PIXEL", "none", 6, 10)
    assert tar["units"] == zip["units"] == "top-of-atmosphere reflectance"


@pytest.mark.parametrize("pattern", ["LT05*", "LC08_L2SP_098*", "LC08_L2SP_008*", "LC08_L1GT*"])
def test_real_landsat_products(pattern):
    (folder,) = real(f"products/{pattern}")
    text, is_level_2 = next(folder.glob("*MTL.txt")).read_text(), "L2SP" in folder.name
    bands = "123457" if "LT05" in pattern else "234567"
    numbers = np.concatenate([read(next(folder.glob(f"*_B{band}.TIF"))) for band in bands])
    sun = np.sin(np.radians(float(re.search(r"SUN_ELEVATION = (\S+)", text)[1])))
    values = numbers * 2.75e-5 - 0.2 if is_level_2 else (numbers * 2e-5 - 0.1) / sun
    is_clear = (read(next(folder.glob("*QA_PIXEL.TIF")))[0] & 31 == 0) & numbers.all(0)
    for form in folder, *folder.glob("*MTL.*"), *folder.glob("*stac.json"):
        check_against_the_raw_files(form, values, is_clear)


@pytest.mark.parametrize(("baseline", "offset"), [("N0214", 0), ("N0400", -1000)])
def test_real_sentinel2_products(baseline, offset):
    (folder,) = real(f"products/*{baseline}*")
    names = ["B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B11", "B12", "SCL"]
    *numbers, scl = (read(min(folder.glob(f"GRANULE/*/IMG_DATA/*/*_{name}_*")))[0] for name in names)
    is_clear = ~np.isin(scl, [0, 1, 3, 8, 9, 10]) & np.all(numbers, axis=0)
    check_against_the_raw_files(folder, (np.array(numbers, float) + offset) / 1e4, is_clear)


def test_real_archives():
    tar, zip = (classify("isodata", real(f"products/*.{suffix}"))[1] for suffix in ("tar", "zip"))
    assert (tar["cloud_mask"], zip["cloud_mask"], len(tar["bands"]), len(zip["bands"])) == ("QA_PIXEL", "none", 6, 10)
    assert tar["units"] == zip["units"] == "top-of-atmosphere reflectance"
