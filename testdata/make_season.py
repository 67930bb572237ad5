"""Make a cloudy season of downloads from shore.tif, for the tutorial: python testdata/make_season.py FOLDER [YEAR].

It writes two tiles on each of six dates, as folders with a STAC item, six bands and a cloud mask. The eastern tile is
in the next UTM zone. The clouds and the greening are made up, so the values are not measurements.
"""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin
from rasterio.warp import reproject, transform_bounds

SHORE = Path(__file__).with_name("shore.tif")
TILES = {"18SVG": ("EPSG:32618", 0, 300), "17SQB": ("EPSG:32617", 240, 512)}  # the CRS, and the columns of shore.tif
MONTHS = range(4, 10)
PIXEL = 20  # metres
NEAR_INFRARED = 3  # among the bands
CLEAR = 4  # in the scene classification
CLOUD = 9
CLOUDS_ON_A_DATE = 7


def weather(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Return where some round clouds lie."""
    rows, columns = np.indices(shape)
    is_cloud = np.zeros(shape, bool)
    for row, column in random.integers(0, shape, (CLOUDS_ON_A_DATE, 2)):
        is_cloud |= np.hypot(rows - row, columns - column) < random.uniform(40, 90)
    return is_cloud


def seen_in(month: int, ground: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the bands of one date in Sentinel-2's numbers, and then its scene classification."""
    reflectance = ground / 255 * 0.35 + random.normal(0, 0.002, ground.shape)
    reflectance[NEAR_INFRARED] *= 1.2 - 0.05 * abs(month - 7)
    is_cloud = weather(ground.shape[1:], random)
    numbers = 1000 + 10_000 * (reflectance.clip(0) + 0.5 * is_cloud)
    return np.array([*numbers, np.where(is_cloud, CLOUD, CLEAR)], np.uint16)


def write_tile(folder: Path, tile: str, day: str, layers: np.ndarray, shore: rasterio.DatasetReader) -> None:
    """Write one tile of one date."""
    crs, first_column, last_column = TILES[tile]
    bounds = shore.window_bounds(((0, shore.height), (first_column, last_column)))
    west, south, east, north = np.round(np.array(transform_bounds(shore.crs, crs, *bounds)) / PIXEL) * PIXEL
    transform = from_origin(west, north, PIXEL, PIXEL)
    warped = np.zeros((len(layers), int(north - south) // PIXEL, int(east - west) // PIXEL), np.uint16)
    reproject(layers, warped, src_transform=shore.transform, src_crs=shore.crs, dst_transform=transform, dst_crs=crs)

    name = f"S2B_{tile}_{day.replace('-', '')}_0_L2A"
    (folder / name).mkdir(parents=True, exist_ok=True)
    _, height, width = warped.shape
    assets = {}
    for band, values in zip([*shore.descriptions, "SCL"], warped):
        path = folder / name / f"{band}.tif"
        with rasterio.open(path, "w", "GTiff", width, height, 1, crs, transform, "uint16", nodata=0) as image:
            image.write(values, 1)
        assets[band] = {"href": path.name}
    properties = {"datetime": f"{day}T15:48:00Z", "platform": "sentinel-2b", "s2:processing_baseline": "05.09"}
    item = {"type": "Feature", "stac_version": "1.0.0", "id": name, "properties": properties, "assets": assets}
    item["bbox"] = list(transform_bounds(crs, "EPSG:4326", west, south, east, north))
    (folder / name / f"{name}.json").write_text(json.dumps(item, indent=1))


def main(folder: str, year: str = "2023") -> None:
    """Write the season of a year into a folder."""
    random = np.random.default_rng(int(year))
    with rasterio.open(SHORE) as shore:
        ground = shore.read()
        for month in MONTHS:
            layers = seen_in(month, ground, random)
            for tile in TILES:
                write_tile(Path(folder), tile, f"{year}-{month:02}-15", layers, shore)


if __name__ == "__main__":
    main(*sys.argv[1:])
