"""The sample image and its sites, as the stuff of other inputs."""

import csv
import json
from functools import cache

import numpy as np
import pyogrio.raw
import rasterio
import references
import shapely
from rasterio.features import rasterize
from rasterio.warp import transform_geom
from support import SHORE, TRAINING, classify, read, write

BANDS = ["B02", "B03", "B04", "B08", "B11", "B12"]
COLOURS = ["blue", "green", "red", "nir", "swir16", "swir22"]
PIXELS = read(SHORE)
with rasterio.open(SHORE) as _image:
    PLACE = {"crs": _image.crs, "transform": _image.transform}


def sites(path=TRAINING):
    """Polygons, class numbers and class names."""
    features = json.loads(path.read_text())["features"]
    shapes = [shapely.geometry.shape(each["geometry"]) for each in features]
    return shapes, *([each["properties"][key] for each in features] for key in ("class", "name"))


def labels(background=0, dtype="u1", shift=0):
    shapes, numbers, _ = sites()
    burnt = rasterize(zip(shapes, numbers), PIXELS.shape[1:], transform=PLACE["transform"])
    return np.where(burnt > 0, burnt.astype(int) + shift, background).astype(dtype)


@cache
def right_map():
    """Maximum likelihood, by the formula."""
    rows, truth = PIXELS.reshape(6, -1).T.astype(float), labels().ravel()
    scores = references.gaussian_scores(rows, [rows[truth == number] for number in range(1, 7)])
    return (scores.argmax(0) + 1).reshape(PIXELS.shape[1:])


def assert_right_map(inputs, *words):
    found, result = classify("maxlik", inputs, *words)
    assert (found == right_map()).mean() > 0.999
    return result


def on_shore(path, pixels, names=None, scale=None, offset=0.0, **profile):
    write(path, pixels, names, **PLACE | profile)
    if scale:
        with rasterio.open(path, "r+") as image:
            image.scales, image.offsets = [scale] * image.count, [offset] * image.count
    return str(path)


def band_files(pattern, words, pixels=PIXELS, **profile):
    return [on_shore(pattern.format(word), band, **profile) for word, band in zip(words, pixels)]


def layer(path, shapes, crs="EPSG:32618", **fields):
    columns = [np.array(values, object if isinstance(values[0], str) else None) for values in fields.values()]
    pyogrio.raw.write(path, shapely.to_wkb(shapes), columns, list(fields), crs=crs, geometry_type=shapes[0].geom_type)
    return path


def csv_file(path, header, rows, encoding="utf-8", **dialect):
    with open(path, "w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def in_degrees(shape):
    return shapely.geometry.shape(transform_geom("EPSG:32618", "EPSG:4326", shape))
