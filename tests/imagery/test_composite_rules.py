"""The rules of a composite against numpy's, and the promise that nothing but the scenes decides the result."""

import os
from collections import Counter
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from rasterio.transform import from_origin
from rasterio.warp import transform
from series import MASKS, assert_rounds_to, by_numpy, made_season, true_values
from support import NORTH, WEST, classify, peak_mib, read, real, refusal, report, run, write
from systems import few_open_files

from isoclass.io.dates import find_date
from isoclass.io.raster.tile_decoder import TileDecoder
from isoclass.kernels.quantiles import quantiles

RULES = ["median", "percentiles", "month", "quarter", "16d"]
TILED = {"tiled": True, "blockxsize": 256, "blockysize": 256, "compress": "deflate"}


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_quantiles_equal_numpys_for_any_count_of_observations(dtype):
    random = np.random.default_rng(1)
    shares = np.array([0, 0.1, 0.5, 0.75, 1])
    for size in [*range(1, 36), 63, 64, 65, 200]:
        values = random.choice([0, 65535, *random.integers(0, 65535, 20)], (size, 2, 140)).astype(float)
        is_seen = random.random((size, 1, 140)) < random.random(140)
        stack = values.astype(dtype).swapaxes(0, 1).copy()
        (found,), counts = quantiles(stack, is_seen[:, 0], np.array([0, size]), shares)
        assert np.array_equal(counts, is_seen.sum(axis=0))
        for pixel in np.flatnonzero(counts[0])[:25]:
            expected = np.quantile(values[is_seen[:, 0, pixel], :, pixel], shares, axis=0).T
            assert_rounds_to(found[:, :, pixel], expected, step=1 if dtype == "u2" else 0.02)
        assert not found[:, :, counts[0] == 0].any()


def test_a_case_worked_by_hand():
    """One pixel is seen as 10 and 15 in March and as 41 in June, and another only once, in April."""
    seen = {"03-05": [10, 0, 0], "03-20": [15, 0, 0], "04-10": [0, 7, 0], "06-30": [41, 0, 0]}
    names = [write(f"2023-{day}.tif", np.array([row], "u2"), nodata=0) for day, row in seen.items()]
    words = ["--composite", "month", "--dates", "2023-02/2023-07", "--count", "seen.tif"]
    result = report("composite", *names, "out.tif", *words)
    assert read("out.tif")[:, 0].T.tolist() == [[12, 12, 22, 32, 41, 41], [7] * 6, [0] * 6]
    assert read("seen.tif").tolist() == [[[3, 1, 0]]]
    assert result["never_seen_percent"] == result["seen_once_percent"] == pytest.approx(100 / 3)
    assert result["interpolated_percent"] == pytest.approx(100 * 9 / 12)
    assert [round(scene["clear"]) for scene in result["scenes"]] == [33] * 4
    with rasterio.open("out.tif") as image:
        assert image.descriptions[:2] == ("band1_2023-02", "band1_2023-03")
        assert image.nodata == 0 and image.profile["tiled"]


@pytest.mark.parametrize("seed", range(10))
def test_each_rule_equals_numpys_on_random_seasons(seed):
    random = np.random.default_rng(seed)
    rule = RULES[seed % 5]
    dtype = ["u2", "f4", "u1", "i2"][seed % 4]
    days = random.choice(300, random.integers(2, 14), replace=False).tolist()
    shape = (random.integers(1, 4), *random.integers(3, 25, 2))
    names, dates, values = made_season(days, shape, dtype, seed, cloud=random.uniform(0.3, 0.8))
    run("composite", *names, "out.tif", "--composite", rule, *MASKS, "--count", "seen.tif")
    assert_rounds_to(true_values("out.tif"), by_numpy(rule, values, dates), step=0.002 if dtype == "f4" else 1)
    assert np.array_equal(read("seen.tif")[0], (~np.isnan(values[:, 0])).sum(axis=0))
    assert read("out.tif").dtype.kind == np.dtype(dtype).kind


def test_every_byte_survives_beside_nodata():
    write("a.tif", np.array([[0, 255, 17, 3]], "u1"))
    write("a_CLM.tif", np.array([[0, 0, 0, 1]], "u1"))
    run("composite", "a.tif", "out.tif", *MASKS, "--nodata", "none")
    np.testing.assert_array_equal(true_values("out.tif")[0, 0], [0, 255, 17, np.nan])


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_equals_numpys_on_a_real_year(rule):
    names = [str(path) for path in real("series/slovenia_ndvi/S2_2017*[0-9].tif")]
    values = np.array([np.where(read(name.replace(".tif", "_CLM.tif")), np.nan, read(name)) for name in names])
    dates = [find_date(Path(name).name).moment.day for name in names]
    run("composite", *real("series/slovenia_ndvi/S2_2017*"), "out.tif", "--composite", rule, *MASKS)
    part = np.s_[..., ::4, ::4]
    assert_rounds_to(read("out.tif")[part], by_numpy(rule, values[part], dates))


def test_tiles_of_one_pass_count_once_and_other_platforms_do_not():
    def tile(name, value, left):
        return write(name, np.full((2, 4), value, "u2"), transform=from_origin(WEST + 30 * left, NORTH, 30, 30))

    # At 75 degrees west, 23:50 and 00:10 in universal time are one evening.
    one_pass = [tile("S2A_20230601T235000_a.tif", 100, 0), tile("S2A_20230602T001000_b.tif", 100, 2)]
    others = [tile("S2B_20230601T235500.tif", 300, 1), tile("S2A_20230611T235000.tif", 500, 1)]
    result = report("composite", *one_pass, *others, one_pass[0], "out.tif", "--count", "seen.tif", "--nodata", "none")
    assert read("seen.tif")[0, 0].tolist() == [1, 3, 3, 3, 3, 1]
    assert read("out.tif")[0, 0].tolist() == [100, 300, 300, 300, 300, 100]
    assert result["observations"] == 3 and len(result["scenes"]) == 4


def two_zones(dates=3, side=600):
    """Tiles in UTM 18 and 19, off each other's blocks, with a third in zone 18 that has coarser pixels."""
    random = np.random.default_rng(0)
    (x,), (y,) = transform("EPSG:32618", "EPSG:32619", [770_000 + 20 * side], [NORTH])
    grids = {
        "a": ("EPSG:32618", from_origin(770_000, NORTH, 30, 30), side + 100),
        "b": ("EPSG:32619", from_origin(round(x), round(y), 30, 30), side),
        "c": ("EPSG:32618", from_origin(770_000 + 900, NORTH - 3000, 60, 60), side // 2),
    }
    names = []
    for number in range(dates):
        for offset, (tile, (crs, grid, size)) in enumerate(grids.items()):
            pixels = random.integers(1, 9000, (2, size, size), dtype="u2")
            pixels[:, random.random((size, size)) < 0.3] = 0
            day = date(2023, 3 + number, 1 + offset)
            names.append(write(f"{tile}_{day}.tif", pixels, crs=crs, transform=grid, nodata=0, zlevel=1, **TILED))
    return names


def warped_exactly(name, like, rows, columns):
    """The scene's pixels under the centres of some of another image's, each projected on its own."""
    with rasterio.open(name) as scene, rasterio.open(like) as grid:
        xs, ys = transform(grid.crs, scene.crs, *rasterio.transform.xy(grid.transform, rows, columns))
        own_columns, own_rows = np.floor(~scene.transform @ (np.array(xs), np.array(ys))).astype(int)
        inside = (own_rows >= 0) & (own_rows < scene.height) & (own_columns >= 0) & (own_columns < scene.width)
    return np.where(inside, true_values(name)[:, own_rows * inside, own_columns * inside], np.nan)


def test_warped_scenes_are_merged_by_the_nearest_neighbour_and_decoded_once(monkeypatch):
    names = two_zones()
    decoded = Counter()
    decode = TileDecoder.decode

    def counting(self, tile, *arguments):
        decoded[self.raster.path, tile] += 1
        return decode(self, tile, *arguments)

    words = ["--classes", 4, "--sample", 5000]
    monkeypatch.setattr(TileDecoder, "decode", counting)
    on_the_fly, result = classify("kmeans", names, "--composite", "median", "--nodata", 0, *words)
    assert set(decoded.values()) == {1}
    assert result["grid"]["crs"] == "EPSG:32618" and result["grid"]["pixel_size"] == [30, 30]
    assert result["grid"]["bounds"][0] == 770_000

    run("composite", *names, "merged.tif")
    merged = true_values("merged.tif")
    rows, columns = np.random.default_rng(0).integers(0, merged.shape[1:], (3000, 2)).T
    expected = by_numpy("median", np.array([warped_exactly(name, "merged.tif", rows, columns) for name in names]))
    agree = np.isclose(merged[:, rows, columns], expected, rtol=0, atol=0.5, equal_nan=True).all(axis=0)
    assert agree.mean() > 0.998  # A centre within a thousandth of a pixel of an edge may fall either way.
    assert np.array_equal(classify("kmeans", "merged.tif", *words)[0], on_the_fly)


def test_the_result_depends_on_neither_order_nor_threads_nor_memory():
    names = two_zones(dates=2, side=400)
    words = ["--composite", "month", "--classes", 3, "--sample", 2000]
    usual_map, usual = classify("kmeans", names, *words)
    for inputs, limits in [(names[::-1], ["--threads", 1]), (names[3:] + names[:3], ["-j", 5, "--memory", "1M"])]:
        other_map, other = classify("kmeans", inputs, *words, *limits)
        assert np.array_equal(other_map, usual_map) and other == usual


def test_a_tile_that_is_all_cloud_is_never_decoded():
    names, _, values = made_season([0, 10], (1, 1024, 512), tiled=True, blockxsize=512, blockysize=512, compress="lzw")
    is_cloud = read("scene_2023-03-11_CLM.tif")
    is_cloud[:, 512:] = 1
    write("scene_2023-03-11_CLM.tif", is_cloud)
    values[1, :, 512:] = np.nan
    with rasterio.open(names[1]) as image:
        start = int(image.get_tag_item("BLOCK_OFFSET_0_1", "TIFF", 1))
    with open(names[1], "r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 1000)
    run("composite", *names, "out.tif", *MASKS, "--nodata", "none")
    assert_rounds_to(true_values("out.tif")[:, ::8], by_numpy("median", values[:, :, ::8]))


@pytest.mark.process
@pytest.mark.wine_lacks("it copies whole DLLs into memory, which alone take 240 MiB")
def test_500_scenes_stay_within_the_limits_of_memory_and_of_open_files():
    (scene,), _, values = made_season([0], (3, 400, 400), compress="deflate", zlevel=1, nodata=0)
    names = [f"{date.fromordinal(738_000 + day)}.tif" for day in range(500)]
    for name in names:
        os.link(scene, name)
        os.link(scene.replace(".tif", "_CLM.tif"), name.replace(".tif", "_CLM.tif"))
    run("composite", *names[:2], "out.tif", *MASKS, "--memory", "1M")  # This compiles the kernels.
    with few_open_files():
        assert peak_mib("composite", *names, "out.tif", *MASKS, "--memory", "64M", "--overwrite") < 64 + 300
    np.testing.assert_array_equal(true_values("out.tif"), values[0])


def test_a_full_temporary_folder_costs_only_time_until_one_cell_cannot_be_held(monkeypatch):
    names, _, _ = made_season([0, 10], (2, 1024, 1024), tiled=True, blockxsize=512, blockysize=512)
    words = ["--composite", "median", *MASKS, "--nodata", "none", "--threads", 1]
    expected, _ = classify("kmeans", names, *words, "--sample", 999)
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=2 << 20))
    assert np.array_equal(classify("kmeans", names, *words, "--sample", 999, "--memory", "8M")[0], expected)
    assert "TMPDIR" in refusal("composite", *names, "no.tif", *words, "--memory", "1M")
