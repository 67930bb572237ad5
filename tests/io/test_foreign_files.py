"""Other programs' files: their attribute tables, their vertical datums, and formats that GDAL does not read."""

import json
import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import classify, refusal, report, write

PIXELS = np.random.default_rng(0).integers(1, 200, (2, 40, 50)).astype("uint8")
COVERS = ["water", "forest", "urban"]


def area_with_table(values, columns):
    """Return the report on a map of these values, whose attribute table declares no column's use."""
    write("map.tif", np.tile(np.uint8(values), (9, 3)))
    table = ""
    for index, (title, cells) in enumerate(columns.items()):
        kind = 2 if isinstance(cells[0], str) else 0
        table += f'<FieldDefn index="{index}"><Name>{title}</Name><Type>{kind}</Type><Usage>0</Usage></FieldDefn>'
    for index, row in enumerate(zip(*columns.values())):
        cells = "".join(f"<F>{cell}</F>" for cell in row)
        table += f'<Row index="{index}">{cells}</Row>'
    band = f'<PAMRasterBand band="1"><GDALRasterAttributeTable>{table}</GDALRasterAttributeTable></PAMRasterBand>'
    Path("map.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    return report("area", "map.tif")


@pytest.mark.parametrize(
    ("values", "columns"),
    [
        ([1, 2, 3], {"id": [1, 2, 3]}),
        ([1, 2], {"id": [1, 2, 3]}),
        ([30, 10, 20], {"n": [1, 2, 3], "pixels": [27, 28, 29], "Schluessel": [30, 10, 20]}),
        ([3, 1, 2], {"ID": [1, 2, 3], "Pixel Value": [3, 1, 2]}),
        ([3, 1, 2], {"OBJECTID": [1, 2, 3], "Count": [2, 3, 1], "kind": [3, 1, 2]}),
        ([5, 6, 7], {"Value": [900, 400, 100], "id": [5, 6, 7]}),
        ([0, 1, 2], {"Histogram": [27, 28, 29]}),
    ],
)
def test_the_key_is_the_column_that_holds_the_maps_values(values, columns):
    result = area_with_table(values, columns | {"cover": COVERS})
    names = [row["name"] for row in result["classes"]]
    if 0 in values:  # which renumbers the classes
        assert sorted(names) == sorted(COVERS)
    else:
        assert names == [name for _, name in sorted(zip(values, COVERS))]


def test_two_possible_keys_name_nothing():
    result = area_with_table([1, 2, 3], {"a": [1, 2, 3], "b": [3, 1, 2], "cover": COVERS})
    assert not {row["name"] for row in result["classes"]} & set(COVERS)
    assert "both a and b" in str(result["messages"])


@pytest.mark.parametrize(("flat", "with_heights"), [("EPSG:32618", "EPSG:32618+5703"), ("EPSG:4326", "EPSG:4979")])
def test_a_vertical_datum_is_not_another_crs(flat, with_heights):
    image = write("in.tif", PIXELS, crs=flat)
    heights = write("heights.tif", PIXELS[0] % 2 + 1, crs=with_heights)
    assert (classify("kmeans", [heights, image], "--mask", heights, "--classes", 2)[0] != 255).all()
    assert (classify("mindist", image, "--training", heights)[0] != 255).all()
    assert report("change", heights, write("map.tif", PIXELS[1] % 2 + 1, crs=flat), "change.tif")


def test_the_same_numbers_in_another_horizontal_crs_are_another_place():
    heights = write("heights.tif", PIXELS[0], crs="EPSG:32617+5703")
    assert "does not overlap" in refusal("kmeans", write("in.tif", PIXELS), heights, "out.tif")


def write_sound_files():
    """Write files that GDAL does not read, and return the names under which users give them."""
    Path("modis.hdf").write_bytes(b"\x0e\x03\x13\x01" + bytes(6) + b"\xff")
    np.save("grid.npy", PIXELS)
    Path("ENMAP-METADATA.XML").write_text('<?xml version="1.0"?><level_X><metadata/></level_X>')
    PIXELS[0].astype("float32").tofile("library.sli")
    header = "samples = 50\nlines = 40\nbands = 1\nfile type = ENVI Spectral Library\ndata type = 4\ninterleave = bsq\n"
    Path("library.hdr").write_text(f"ENVI\n{header}")
    with zipfile.ZipFile("training.scpx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("signatures.xml", "<signaturelist/>")
    array = {"zarr_format": 3, "node_type": "array", "shape": [4, 4], "data_type": "uint8", "fill_value": 0}
    array["chunk_grid"] = {"name": "regular", "configuration": {"chunk_shape": [4, 4]}}
    array |= {"chunk_key_encoding": {"name": "default"}, "codecs": [{"name": "yet_to_come"}]}
    Path("cube.zarr/red").mkdir(parents=True)
    Path("cube.zarr/zarr.json").write_text(json.dumps({"zarr_format": 3, "node_type": "group"}))
    Path("cube.zarr/red/zarr.json").write_text(json.dumps(array))
    files = ["modis.hdf", "grid.npy", "ENMAP-METADATA.XML", "library.sli", "training.scpx"]
    return files, ['HDF4_EOS:EOS_GRID:"modis.hdf":grid:red', "library.hdr", "cube.zarr", "ZARR:cube.zarr:/red"]


def test_sound_files_are_not_blamed():
    files, other_names = write_sound_files()
    image = write("in.tif", PIXELS)
    errors = []
    for name in files + other_names:
        errors.append(refusal("kmeans", name, "out.tif"))
        errors.append(refusal("maxlik", image, "out.tif", "--training", name))
    for name in files:
        errors.append(refusal("maxlik", image, "out.tif", "--signatures", name))
    blame = re.compile("fetch it again|check (it|the)|does not exist|No such file|UTF-8|damaged|truncated|mend it")
    assert not list(filter(blame.search, errors))


@pytest.mark.parametrize("size", [0, 20, 2000])
def test_damage_that_shows_is_named(size):
    os.truncate(write("in.tif", PIXELS), size)
    assert "fetch it again" in refusal("kmeans", "in.tif", "out.tif")
