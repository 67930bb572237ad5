"""What may be a scene of a composite, and what is refused before any work."""

import json
import os
import shutil
from datetime import date, time
from pathlib import Path

import made_products as made
import numpy as np
import pytest
import rasterio
import xarray
from rasterio.transform import from_origin
from series import MASKS, assert_rounds_to, by_numpy, made_season, true_values
from server import serving
from support import NORTH, WEST, classify, read, real, refusal, report, run, write

import isoclass
from isoclass.errors import FileError
from isoclass.imagery.scene_names import Listed
from isoclass.io.dates import Moment, date_range, find_date

NOWHERE = np.zeros_like(made.CLOUD)
PIXELS = np.random.default_rng(0).integers(1, 9000, (2, 20, 30), dtype="u2")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("LC08_L2SP_008059_20191201_20200825_02_T1", Moment(date(2019, 12, 1))),
        ("LC08_L2SP_201011_20191201", Moment(date(2019, 12, 1))),
        ("S2_2017-06-20T100453", Moment(date(2017, 6, 20), time(10, 4, 53))),
        ("2023-06-05T15:48:19.024Z", Moment(date(2023, 6, 5), time(15, 48, 19))),
        ("ndvi_2023_06_05", Moment(date(2023, 6, 5))),
        ("s1_20230605154819", Moment(date(2023, 6, 5), time(15, 48, 19))),
        ("MOD13Q1.A2023161.h19v04", Moment(date(2023, 6, 10))),
        ("HLS.L30.T18SUJ.2023152T154000.v2.0", Moment(date(2023, 6, 1), time(15, 40))),
        ("LC81920272023152LGN00", Moment(date(2023, 6, 1))),
        ("mean_2023-06", Moment(date(2023, 6, 1))),
        ("tile_2023152", None),
        ("plot_20231345", None),
        ("2023-02-30", None),
    ],
)
def test_dates_are_found_in_names(name, expected):
    found = find_date(name)
    assert (found and found.moment) == expected


def test_ranges_of_dates_as_they_are_typed():
    summer = (date(2024, 6, 1), date(2024, 8, 31))
    for typed in ["2024-06-01/2024-08-31", "2024-06 / 2024-08", "20240601/20240831", summer, ("2024-06", summer[1])]:
        assert date_range(typed) == summer
    assert date_range("2024-02") == (date(2024, 2, 1), date(2024, 2, 29))
    assert date_range("2024/") == (date(2024, 1, 1), date.max)
    for typed in ["01/06/2024", "2024-13-01/2025", "June", "/", "2024-08/2024-06"]:
        with pytest.raises(isoclass.IsoclassError, match="`dates`"):
            date_range(typed)


def test_a_tag_dates_a_scene_before_its_name_and_that_before_its_folder():
    os.mkdir("2023-03-09")
    names = [
        write("2023-03-09/a.tif", PIXELS),
        write("2023-03-09/b_20230410.tif", PIXELS),
        write("c_19990101.tif", PIXELS),
    ]
    with rasterio.open(names[2], "r+") as image:
        image.update_tags(ACQUISITION_DATE="2023-05-11", TIFFTAG_DATETIME="2025:01:01 00:00:00")
    result = report("composite", *names, "out.tif", "--dates", "2023-03-09/2023-05-11")
    assert [scene["date"] for scene in result["scenes"]] == ["2023-03-09", "2023-04-10", "2023-05-11"]


def test_landsat_and_both_baselines_of_sentinel_2_merge_in_true_units():
    scenes = [made.landsat(cloud=NOWHERE), made.sentinel2("0400"), made.sentinel2("0301", "20230615")]
    result = report("composite", *scenes, "out.tif", "--count", "seen.tif")
    assert result["bands"] == ["B2", "B3", "B4", "B5", "B6", "B7"] and result["grid"]["pixel_size"] == [10, 10]
    assert read("out.tif").dtype == np.uint16
    assert np.array_equal(read("seen.tif")[0, ::3, ::3], np.where(made.CLOUD, 1, 3))
    merged = true_values("out.tif")[:, 1::3, 1::3]
    expected = np.array([made.reflectance(wavelength) for wavelength in made.WAVELENGTHS])
    assert np.abs(merged - expected)[:, ~made.CLOUD].mean() < 0.004

    labels, _ = classify(
        "mindist", scenes, "--composite", "median", "--training", made.sites(), "--save-signatures", "s"
    )
    assert (labels[1::3, 1::3] == made.TRUTH + 1)[~made.CLOUD].all()
    assert np.array_equal(classify("mindist", made.hls(), "--signatures", "s")[0], made.EXPECTED)


def saved_search(items, path="search.json", **members):
    features = []
    for item_path in items:
        item = json.loads(Path(item_path).read_text())
        item["links"] = [{"rel": "self", "href": item_path}]
        features.append(item)
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}))
    return path


def two_items():
    return [
        made.stac_item(made.sentinel2(date=f"2023060{day}"), datetime=f"2023-06-0{day}T15:48:19Z") for day in (1, 6)
    ]


def test_a_saved_search_is_its_items_here_and_on_a_server():
    items = two_items()
    run("composite", *items, "items.tif", "--bands", "red,swir16")
    result = report("composite", saved_search(items), "search.tif", "--bands", "red,swir16")
    assert [scene["date"] for scene in result["scenes"]] == ["2023-06-01", "2023-06-06"]
    assert np.array_equal(read("search.tif"), read("items.tif"))
    with serving(is_forked=True) as server:
        run("composite", f"{server.url}/search.json", "served.tif", "--bands", "red,swir16")
    assert np.array_equal(read("served.tif"), read("items.tif"))

    assert "--composite median" in refusal("kmeans", "search.json", "out.tif")
    assert "found no item" in refusal("composite", saved_search([]), "out.tif")
    paged = saved_search(items, links=[{"rel": "next", "href": "page2"}])
    assert "only one page" in run("composite", paged, "out.tif", "--bands", "red").stderr


def test_an_offset_that_the_pixels_have_lost_is_refused():
    item = made.stac_item(made.sentinel2("0301", "20230615"))
    assert "lost that offset" in refusal("composite", *two_items(), item, "out.tif")


def made_cube(with_scl=True):
    random = np.random.default_rng(0)
    dates = [date(2023, 3, 5), date(2023, 3, 25), date(2023, 5, 2), date(2023, 6, 9)]
    values = random.integers(1, 9000, (4, 2, 20, 30), dtype="u2")
    scl = random.choice(np.array([4, 5, 9], "u1"), (4, 20, 30))
    coordinates = {
        "time": np.array(dates, "datetime64[ns]"),
        "y": NORTH - 15 - 30.0 * np.arange(20),
        "x": WEST + 15 + 30.0 * np.arange(30),
    }
    dimensions = ("time", "y", "x")
    variables = {"nir": (dimensions, values[:, 0]), "red": (dimensions, values[:, 1]), "dem": (("y", "x"), PIXELS[0])}
    if with_scl:
        variables["SCL"] = (dimensions, scl)
    else:
        variables["cloud_mask"] = (dimensions, (scl == 9).astype("u1"))
    return xarray.Dataset(variables, coordinates), dates, np.where(scl[:, None] == 9, np.nan, values)


def as_zarr(cube, path):
    """Write a Dataset as Zarr 2, in one uncompressed chunk for each variable."""
    os.mkdir(path)
    Path(path, ".zgroup").write_text('{"zarr_format": 2}')
    for name, variable in xarray.conventions.cf_encoder(dict(cube.variables), {})[0].items():
        values = np.ascontiguousarray(variable.values)
        os.mkdir(f"{path}/{name}")
        layout = {"shape": values.shape, "chunks": values.shape, "dtype": values.dtype.str, "order": "C"}
        plain = {"zarr_format": 2, "compressor": None, "filters": None, "fill_value": None}
        attributes = {key: value for key, value in variable.attrs.items() if key != "_FillValue"}
        Path(path, name, ".zarray").write_text(json.dumps(layout | plain))
        Path(path, name, ".zattrs").write_text(json.dumps({"_ARRAY_DIMENSIONS": variable.dims, **attributes}))
        Path(path, name, ".".join("0" * values.ndim)).write_bytes(values.tobytes())
    return path


def as_netcdf(cube, path):
    signed = cube.astype("i2")  # The classic format, which SciPy writes, has no unsigned types.
    signed.to_netcdf(path, engine="scipy")
    return path


@pytest.mark.parametrize(("save", "path"), [(as_zarr, "cube.zarr"), (as_netcdf, "cube.nc")])
def test_each_step_of_a_cube_is_a_scene_under_its_own_cloud_mask(save, path):
    cube, dates, values = made_cube()
    result = report("composite", save(cube, path), "out.tif", "--composite", "month")
    assert result["bands"][:3] == ["nir_2023-03", "red_2023-03", "nir_2023-04"]
    assert_rounds_to(true_values("out.tif"), by_numpy("month", values, dates))

    other, _, _ = made_cube(with_scl=False)
    other = save(other, f"other_{path}")
    assert "--mask cloud_mask" in refusal("composite", other, "out2.tif")
    run("composite", other, "out2.tif", "--composite", "month", "--mask", "cloud_mask", "--mask-values", 0)
    assert np.array_equal(read("out2.tif"), read("out.tif"))
    assert "no dates" in refusal("composite", save(cube.drop_vars("time"), f"undated_{path}"), "out3.tif")


def test_xarray_objects_and_sources_are_scenes_in_python():
    cube, dates, values = made_cube()
    expected = by_numpy("percentiles", values)
    halves = [cube.isel(time=slice(2)), cube.isel(time=slice(2, 4)).chunk(x=16)]
    as_array = cube.drop_vars("dem").to_dataarray("band").transpose("time", "band", "y", "x")
    for given in cube, halves, as_array:
        with isoclass.open(given, composite="percentiles") as merged:
            assert_rounds_to(merged.read_window(merged.extent), expected)
            labels = isoclass.KMeans(classes=3).fit(merged).predict(merged)
        assert labels.dims == ("y", "x") and (labels.x == cube.x).all()

    names, dates, values = made_season([0, 40, 80])
    sources = [isoclass.open(name, mask=name.replace(".tif", "_CLM.tif"), mask_values=[0]) for name in names]
    with isoclass.open(sources, composite="month", dates=(dates[0], dates[-1])) as merged:
        assert_rounds_to(merged.read_window(merged.extent), by_numpy("month", values, dates))


def test_one_wildcard_may_catch_the_masks_and_the_sidecars():
    os.mkdir("in")
    names, _, values = made_season([0, 10, 20])
    for path in Path().glob("scene_*"):
        shutil.move(path, "in")
    for name in names:
        shutil.copy(f"in/{name[:-4]}_CLM.tif", f"in/{name[:-4]}_CLP.tif")
        Path(f"in/{name}.aux.xml").write_text("<PAMDataset/>")
    everything = sorted(Path("in").iterdir())
    run("composite", *everything, "out.tif", *MASKS)
    assert_rounds_to(true_values("out.tif"), by_numpy("median", values))
    assert "--mask '{stem}_CLM.tif'" in refusal("composite", *everything, "out2.tif")

    os.mkdir("maps")
    run("kmeans", *Path("in").glob("*[0-9M].tif"), "maps/", "--each", *MASKS)
    assert sorted(path.name for path in Path("maps").glob("*.tif")) == names
    assert np.array_equal(read(f"maps/{names[0]}")[0] == 255, np.isnan(values[0, 0]))

    os.remove(f"in/{names[1][:-4]}_CLM.tif")
    assert f"{names[1]} has no mask" in refusal("composite", *Path("in").glob("*.tif"), "out2.tif", *MASKS)


def test_a_scene_that_cannot_be_read_is_an_error_and_never_cloud():
    names, _, _ = made_season([0, 10, 20], (1, 300, 300), compress="deflate")
    content = Path(names[1]).read_bytes()
    Path(names[1]).write_bytes(content[:-5000] + bytes(100) + content[-4900:])
    assert names[1] in refusal("composite", *names, "out.tif", "--count", "seen.tif", *MASKS)
    Path(names[1]).write_bytes(b"")
    assert f"{names[1]} is empty" in refusal("kmeans", *names, "out.tif", "--composite", "median")


def test_what_cannot_be_merged_is_refused():
    def refused(*inputs, options=(), status=1):
        return refusal("composite", *inputs, "out.tif", *options, status=status)

    plain = write("a.tif", PIXELS)
    assert "no band in common" in refused(write("b.tif", PIXELS, ["red", "nir"]), write("c.tif", PIXELS, ["vv", "vh"]))
    assert "gdalbuildvrt" in refused(write("20230601_vv.tif", PIXELS[0]), write("20230601_vh.tif", PIXELS[0]))
    assert "gdalbuildvrt" in refused(write("20230601_B03.tif", PIXELS[0]), write("20230601_B04.tif", PIXELS[0]))
    assert "one level" in refused(made.landsat(), made.landsat(date="20230617", level="L1TP"))
    assert "common names" in refused(made.landsat(), made.sentinel2(), options=["--bands", "B4,B5"])
    assert "neither declares" in refused(plain, write("d.tif", PIXELS / 1e4))
    assert "a.tif has no date" in refused(plain, options=["--composite", "month"])
    assert "a.tif has no date" in refused(plain, options=["--dates", "2023"])
    dated = write("2023-06-01.tif", PIXELS)
    assert "2023-06-01/2023-06-01" in refused(dated, options=["--dates", "2024"])
    assert "1024 bands" in refused(dated, options=["--composite", "1d", "--dates", "2000/2030"])
    assert "median, percentiles" in refused(plain, options=["--composite", "mean"], status=2)
    far = write("far.tif", PIXELS, transform=from_origin(100_000, 1_000_000, 30, 30))
    assert "far.tif lies far" in refused(plain, dated, far)
    fine = write("fine.tif", PIXELS, transform=from_origin(WEST, NORTH, 0.01, 0.01))
    assert "fine.tif has far finer pixels" in refused(plain, fine)
    write("a_CLM.tif", np.ones_like(PIXELS[0]))
    assert "no scene is clear" in refused(plain, options=MASKS)
    assert "--composite median" in refusal("kmeans", dated, "out.tif", "--dates", "2023", status=2)
    assert "is an input" in refusal("composite", dated, plain, f"OUT={plain}", "--overwrite", status=None)


def test_the_two_zones_of_a_real_season_give_one_image():
    folders = [path.parent for path in real("series/zagreb_two_zones/*/*.json")]
    result = report("composite", *folders, "out.tif", "--count", "seen.tif")
    assert result["observations"] == 5 and read("seen.tif").max() == 5
    merged = true_values("out.tif")
    assert np.nanmin(merged) >= 0

    # Where only the tile in the grid's own zone reaches, no pixel is warped.
    own = [folder for folder in folders if rasterio.open(folder / "SCL.tif").crs == result["grid"]["crs"]]
    values = []
    for folder in own:
        bands = np.concatenate([read(folder / f"{band}.tif") for band in ("B02", "B03", "B04", "B08")])
        is_clear = np.isin(read(folder / "SCL.tif"), (2, 4, 5, 6, 7, 11)) & bands.all(axis=0)
        values.append(np.where(is_clear, bands / 1e4, np.nan))
    with rasterio.open(own[0] / "SCL.tif") as tile, rasterio.open("out.tif") as image:
        top, left = image.index(*tile.xy(0, 0))
    expected = by_numpy("median", np.array(values))
    found = merged[:, top : top + expected.shape[1], left : left + expected.shape[2]]
    agree = np.isclose(found, expected, rtol=0, atol=0.501e-4, equal_nan=True).all(axis=0)
    assert agree[:40].all() or agree[-40:].all()


@pytest.mark.parametrize(
    "names",
    [
        ["2024-01-15/june.tif", "2024-01-15/july.tif", "2024-01-15/august.tif"],
        [f"order20240115_2023-0{month}-01.tif" for month in (6, 7, 8)],
        ["ndvi_2023_10m_a.tif", "ndvi_2023_10m_b.tif", "ndvi_2023_10m_c.tif"],
    ],
)
def test_images_that_share_a_date_by_accident_are_not_one_observation(names):
    os.mkdir("2024-01-15")
    for name, offset in zip(names, (900, 0, 200)):
        write(name, PIXELS + offset)
    run("composite", *names, "out.tif")
    assert np.array_equal(read("out.tif"), PIXELS + 200)
    assert "no date of its own" in refusal("composite", *names, "no.tif", "--composite", "month")


def test_earlier_results_and_notes_among_the_scenes_are_set_aside():
    names = [write(f"2023-06-0{day}.tif", PIXELS + 100 * day) for day in (1, 2, 3)]
    run("composite", names[0], "first.tif", "--count", "seen.tif")
    run("kmeans", names[0], "map.tif")
    Path("README.md").write_text("June")
    run("composite", *names, "first.tif", "seen.tif", "map.tif", "README.md", "OUT=first.tif", "--overwrite")
    assert np.array_equal(read("first.tif"), PIXELS + 200)
    assert "looks like the last input" in refusal("composite", *names, "--overwrite")


def test_a_mask_for_each_scene_adds_to_its_own_cloud_band():
    scl = np.full((1, 20, 30), 4, "u2")
    scl[:, :5] = 9
    write("a.tif", np.concatenate([PIXELS, scl]), ["B4", "B8", "SCL"])
    write("a_ok.tif", np.tile(np.arange(30) > 9, (20, 1)).astype("u1"))
    run("composite", "a.tif", "out.tif", "--mask", "{stem}_ok.tif", "--count", "seen.tif")
    assert read("seen.tif").sum() == 15 * 20


def test_exports_of_unlike_sensors_need_their_units():
    names = [write(name, PIXELS, ["red", "nir"]) for name in ("S2A_20230601.tif", "LC08_190028_20230602.tif")]
    assert "-a_scale" in refusal("composite", *names, "out.tif")


@pytest.mark.parametrize("change", ["cut", "thinned", "sorted", "unlinked"])
def test_a_cube_lies_where_its_coordinates_say_and_not_its_stale_transform(change):
    cube, _, _ = made_cube()
    mapping = {"spatial_ref": rasterio.CRS.from_epsg(32618).to_wkt(), "GeoTransform": f"{WEST} 30 0 {NORTH} 0 -30"}
    cube = cube[["red"]].assign_coords(spatial_ref=((), 0, mapping))
    if change != "unlinked":
        cube["red"].attrs["grid_mapping"] = "spatial_ref"
    cuts = {"cut": {"x": slice(10, 20), "y": slice(5, 15)}, "thinned": {"x": slice(0, 30, 2), "y": slice(0, 20, 2)}}
    cube = cube.isel(cuts.get(change, {}))
    saved = cube.sortby("y") if change == "sorted" else cube
    run("composite", as_netcdf(saved, "cube.nc"), "out.tif")
    assert_rounds_to(read("out.tif")[0], cube["red"].median("time"))
    with rasterio.open("out.tif") as image:
        assert image.xy(1, 1) == (cube.x[1], cube.y[1]) and image.crs == "EPSG:32618"


def test_masks_on_a_server_are_found_by_a_signed_pattern():
    names, _, values = made_season([0, 10])
    with serving(query="sig=SECRET", is_forked=True) as server:
        pattern = f"{server.url}/{{stem}}_CLM.tif?sig=SECRET"
        done = run("composite", *names, "out.tif", "--mask", pattern, "--mask-values", 0)
    assert_rounds_to(true_values("out.tif"), by_numpy("median", values))
    assert "SECRET" not in done.stdout + done.stderr


def dates_with_a_cloud_band():
    """Two dates of a red band. The second is brighter, and under cloud in its first three columns."""
    clear = np.zeros((4, 6), "u1")
    cloud = clear.copy()
    cloud[:, :3] = 1
    first = write("2023-06-01.tif", [clear + 10, clear], ["red", "cloud"])
    second = write("2023-06-11.tif", [clear + 30, cloud], ["red", "cloud"])
    return first, second


def test_opened_scenes_are_masked_by_a_band_of_their_own():
    scenes = [isoclass.open(path, nodata=99) for path in dates_with_a_cloud_band()]
    with isoclass.open(scenes, composite="median", mask="cloud", mask_values=0) as merged:
        assert merged.read_window(merged.extent)[0, 0].tolist() == [10, 10, 10, 20, 20, 20]
    with pytest.raises(FileError, match="seems to mark cloud"):
        isoclass.open(scenes, composite="median")


def test_a_bit_that_a_scenes_own_band_lacks_is_refused():
    words = ["--composite", "median", "--mask", "cloud", "--mask-bits", 10]
    assert "has no bit 10" in refusal("composite", *dates_with_a_cloud_band(), "out.tif", *words)


def test_a_folder_names_its_scene_with_or_without_a_slash():
    assert Listed(("cubes/june.zarr/",)).stem == "june"
