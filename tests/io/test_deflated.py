"""Our own DEFLATE reader gives what GDAL gives, and no block or zip member with a failing checksum is used."""

import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import rasterio.shutil
import shapely
import tifffile
from support import NORTH, WEST, classify, read, refusal, write

import isoclass
from isoclass.errors import FileError
from isoclass.io.package import archive_members
from isoclass.io.raster import byte_ranges
from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.deflated import Deflated
from isoclass.kernels.unpack import unpack

TYPES = ["uint8", "int16", "uint16", "int32", "float32", "float64"]


@pytest.fixture
def accepted(monkeypatch):
    """Whether our reader's pixels were used, for each tile that it was given."""
    outcomes = []
    decode = Deflated.decode

    def recording(self, *arguments):
        outcomes.append(decode(self, *arguments))
        return outcomes[-1]

    monkeypatch.setattr(Deflated, "decode", recording)
    return outcomes


def noise(dtype="uint16", shape=(3, 101, 77)):
    return np.random.default_rng(1).uniform(1, 250, shape).astype(dtype)


def read_by_us(path, bands=(3, 1)):
    with isoclass.open(path, bands=list(bands)) as scene:
        pixels = scene.read(scene.extent, keep=True).pixels
        return pixels.reshape(len(bands), scene.extent.height, scene.extent.width)


def write_at_random(path, writer, random):
    dtype = np.dtype(random.choice(TYPES))
    shape = (3, *random.integers(17, 90, 2))
    if dtype.kind == "f":
        pixels = random.normal(0, 1000, shape).astype(dtype)
    else:
        pixels = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    has_predictor, is_planar, is_tiled, is_big, is_big_endian, has_old_code = (random.random(6) < 0.5).tolist()
    predictor = 1
    if has_predictor:
        predictor = 3 if dtype.kind == "f" else 2
    tile = (16 * random.integers(1, 4, 2)).tolist()
    strip_rows = int(random.integers(1, 100))
    if writer == "tifffile":
        tifffile.imwrite(
            path,
            pixels if is_planar else pixels.transpose(1, 2, 0),
            photometric="minisblack",
            planarconfig="separate" if is_planar else "contig",
            compression=32946 if has_old_code else 8,
            predictor=predictor,
            tile=tile if is_tiled else None,
            rowsperstrip=strip_rows,
            bigtiff=is_big,
            byteorder=">" if is_big_endian else "<",
        )
        return
    layout = {"blockysize": strip_rows}
    if is_tiled:
        layout = {"tiled": True, "blockysize": tile[0], "blockxsize": tile[1]}
    layout["interleave"] = "band" if is_planar else "pixel"
    layout["bigtiff"] = "yes" if is_big else "no"
    layout["endianness"] = "big" if is_big_endian else "little"
    write(path, pixels, compress="deflate", predictor=predictor, **layout)


@pytest.mark.parametrize("writer", ["gdal", "tifffile"])
def test_our_reader_equals_gdal(writer, accepted):
    for seed in range(80):
        path = f"{seed}.tif"
        write_at_random(path, writer, np.random.default_rng(seed))
        accepted.clear()
        # Some builds of GDAL garble big-endian floats as they write them, and NaN is then among the values.
        assert np.array_equal(read_by_us(path), read(path)[[2, 0]], equal_nan=True), seed
        assert accepted and all(accepted), seed


@pytest.mark.parametrize(
    ("dtype", "layout"),
    [
        ("uint16", {"interleave": "band", "nbits": 12}),
        ("float32", {"nbits": 16}),
        ("float32", {"predictor": 2}),
        ("uint8", {"interleave": "band", "tiled": True, "blockxsize": 32, "blockysize": 32, "sparse_ok": True}),
    ],
)
def test_rare_layouts(dtype, layout, accepted):
    pixels = noise(dtype)
    pixels[:, :40, :40] = 0
    write("in.tif", pixels, compress="deflate", **layout)
    assert np.array_equal(read_by_us("in.tif"), read("in.tif")[[2, 0]])


@pytest.mark.parametrize(("interleave", "stale"), [("band", "PIXEL"), ("pixel", "BAND")])
def test_a_stale_sidecar_does_not_change_the_layout(interleave, stale, accepted):
    write("in.tif", noise(), compress="deflate", predictor=2, interleave=interleave)
    items = f'<MDI key="PREDICTOR">1</MDI><MDI key="INTERLEAVE">{stale}</MDI>'
    Path("in.tif.aux.xml").write_text(f'<PAMDataset><Metadata domain="IMAGE_STRUCTURE">{items}</Metadata></PAMDataset>')
    assert np.array_equal(read_by_us("in.tif"), noise()[[2, 0]])
    assert accepted and all(accepted)


def test_a_reader_that_errs_is_not_trusted_for_its_blank_tiles(accepted, monkeypatch):
    monkeypatch.setattr(Deflated, "_unpack", lambda self, *arrays: unpack(*arrays, are_differences=False))
    pixels = noise()
    pixels[:, :48] = 0
    write("in.tif", pixels, compress="deflate", predictor=2, tiled=True, blockxsize=16, blockysize=16)
    assert np.array_equal(read_by_us("in.tif"), pixels[[2, 0]])
    assert accepted and not any(accepted)


@pytest.mark.parametrize("interleave", ["band", "pixel"])
@pytest.mark.parametrize(("dtype", "predictor"), [("uint8", 1), ("int16", 2), ("float32", 3)])
def test_copies_of_a_blank_tile_are_not_decoded_but_those_of_a_pattern_are(dtype, predictor, interleave, accepted):
    layout = {"tiled": True, "blockxsize": 256, "blockysize": 256, "interleave": interleave, "predictor": predictor}
    blank = np.full((3, 1024, 256), 7, dtype)
    if interleave == "pixel":
        blank[0] = 9
    blank[:, :256] = noise(dtype, (3, 256, 256))
    striped = blank.copy()
    striped[:, 256:, ::2] = 1
    decoded_counts = []
    for name, pixels in ("blank.tif", blank), ("striped.tif", striped):
        accepted.clear()
        path = write(name, np.tile(pixels, 2), compress="deflate", **layout)
        assert np.array_equal(read_by_us(path), read(path)[[2, 0]])
        decoded_counts.append(len(accepted))
    assert decoded_counts[0] < decoded_counts[1]


@pytest.mark.parametrize("missing", ["imagecodecs", "GDAL's functions"])
def test_reading_falls_back_to_gdal(missing, accepted, monkeypatch):
    def unreachable():
        raise OSError

    if missing == "imagecodecs":
        monkeypatch.setitem(sys.modules, "imagecodecs", None)
    else:
        monkeypatch.setattr(byte_ranges, "gdal_library", unreachable)
    write("in.tif", noise(), compress="deflate", predictor=2)
    assert np.array_equal(read_by_us("in.tif"), noise()[[2, 0]])
    assert not any(accepted)


def write_damaged(path, **layout):
    """Write a file with a hole in its last block, which GDAL reads without complaint."""
    pixels = noise(shape=(1, 300, 300)) % 4 + 1
    write(path, pixels, compress="deflate", **layout)
    sound = Path(path).read_bytes()
    for hole in range(len(sound) - 100, 0, -20):
        Path(path).write_bytes(sound[:hole] + bytes(40) + sound[hole + 40 :])
        try:
            if not np.array_equal(read(path), pixels):
                return path
        except rasterio.RasterioIOError:
            continue
    pytest.skip("this GDAL notices every hole")


@pytest.mark.parametrize("layout", [{"tiled": True}, {"blockysize": 128}, {"blockysize": 300, "nbits": 12}])
def test_a_block_whose_checksum_fails(layout):
    assert "in.tif cannot be read: the checksum" in refusal("kmeans", write_damaged("in.tif", **layout), "out.tif")


def test_a_damaged_block_in_sites_or_behind_a_vrt():
    damaged = write_damaged("damaged.tif", blockysize=128)
    image = write("in.tif", noise(shape=(2, 300, 300)))
    assert "checksum" in refusal("mindist", image, "out.tif", "--training", damaged)
    rasterio.shutil.copy(damaged, "in.vrt", driver="VRT")
    assert "damaged.tif cannot be read: the checksum" in refusal("kmeans", "in.vrt", "out.tif")


@pytest.mark.parametrize("name", ["/vsizip/in.zip/{}", "/vsizip/{{in.zip}}/{}", "zip://in.zip!{}"])
def test_only_the_zip_members_that_are_used_must_be_sound(name):
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.write(write("damaged.tif", noise()))
        archive.write(write("sound.tif", noise()))
    with open("in.zip", "r+b") as file:
        file.seek(20_000)
        file.write(b"\7" * 100)
    assert "checksum of damaged.tif fails" in refusal("kmeans", name.format("damaged.tif"), "out.tif")
    classify("kmeans", name.format("sound.tif"))


def test_a_zipped_shapefile_whose_checksum_fails():
    shapes = shapely.to_wkb([shapely.box(WEST, NORTH - 900, WEST + 900, NORTH)])
    pyogrio.raw.write(
        "s.shp", shapes, [np.array(["water"], object)], ["name"], crs="EPSG:32618", geometry_type="Polygon"
    )
    with zipfile.ZipFile("s.zip", "w") as archive:
        for part in Path().glob("s.[sdp]*"):
            archive.write(part)
    Path("s.zip").write_bytes(Path("s.zip").read_bytes().replace(b"water", b"later"))
    assert "checksum of s.dbf" in refusal("mindist", write("in.tif", noise()), "out.tif", "--training", "s.zip")


def test_a_gzipped_archive_whose_checksum_fails():
    with tarfile.open("in.tar.gz", "w:gz", compresslevel=0) as archive:
        archive.add(write("in.tif", noise()))
    with open("in.tar.gz", "r+b") as file:
        file.seek(20_000)
        file.write(b"\7" * 100)
    with pytest.raises(FileError, match="damaged"):
        archive_members("in.tar.gz", lambda name: False)


@pytest.mark.parametrize("predictor", [1, 2])
def test_blank_tiles_of_several_values_among_others(predictor):
    values = np.array([[0, 0, 7, 7], [0, 9, 9, 7], [7, 7, 0, 0]], "uint16")
    pixels = np.kron(values, np.ones((256, 256), "uint16"))
    pixels[:9, :9] = np.arange(81).reshape(9, 9)
    write("in.tif", pixels, tiled=True, compress="deflate", predictor=predictor)
    with isoclass.open("in.tif", nodata="none") as scene:
        assert np.array_equal(scene.read_window((0, 0, 1024, 768))[0], pixels)


def test_a_big_endian_band_that_is_wanted_twice_is_swapped_once():
    pixels = noise()
    raster = Raster(write("in.tif", pixels, compress="deflate", interleave="band", endianness="big"))
    fetched = raster.deflated.fetch(raster.deflated.blocks([2, 2], raster.whole), via_cache=False)
    target = np.empty_like(pixels[:2])
    assert raster.deflated.decode(raster.dataset, fetched, [2, 2], raster.whole, target)
    assert np.array_equal(target, pixels[[1, 1]])
