"""A season of cloudy scenes, and the scripts that race on it: season.py script|odc|floor FOLDER OUT.

A season is two neighbouring tiles, in two UTM zones, on each date: STAC items with six bands at 10 and 20 m, and a
third under cloud. The scripts take its median and cluster that by faiss. The floor decodes every file once and writes
one band; it masks, warps, merges and classifies nothing.
"""

import json
import os
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import product
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", GDAL_NUM_THREADS="1")

import numpy as np
import rasterio
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_bounds
from rasterio.windows import Window

BANDS = {"blue": 10, "green": 10, "red": 10, "nir": 10, "swir16": 20, "swir22": 20}  # with their pixels, in metres
TILES = {"33TYM": 32633, "34TBS": 32634}
ZONE_EDGE = {32633: 732_300, 32634: 267_700}  # the eastings of 18 degrees east
NORTH = 5_100_000
OVERLAP = 0.12
CLEAR_CODES = (2, 4, 5, 6, 7, 11)
CLOUD_CODE = 9
CLOUD_SHARE = 1 / 3
CORES = len(os.sched_getaffinity(0))
CLASSES = 16
ROWS = 1024
CHUNK = 1 << 16
MISSING = 65535


@dataclass(frozen=True)
class Season:
    name: str
    side: int = 3660
    dates: int = 10
    is_jpeg_2000: bool = False

    def build(self) -> list[Path]:
        """Write the scenes into a folder of its name, unless they are there, and return their items."""
        if len(items_in(self.name)) < self.dates * len(TILES):
            with ThreadPoolExecutor(CORES) as pool:
                list(pool.map(self._write_scene, *zip(*product(TILES, range(self.dates)))))
        return items_in(self.name)

    def district(self) -> str:
        """Write a polygon across the edge of the zones that holds a tenth of the scenes' ground."""
        half = 10 * self.side * (0.1 * (2 - 2 * OVERLAP) / 2) ** 0.5
        x = ZONE_EDGE[32633]
        y = NORTH - 5 * self.side
        ring = [[x - half, y], [x, y - half], [x + half, y], [x, y + half], [x - half, y]]
        feature = {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
        crs = {"type": "name", "properties": {"name": "EPSG:32633"}}
        path = Path(self.name, "district.geojson")
        path.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": [feature]}))
        return str(path)

    def _write_scene(self, tile: str, number: int) -> None:
        from scipy import ndimage

        epsg = TILES[tile]
        side = self.side
        random = np.random.default_rng([epsg, number])
        day = date(2023, 4, 1) + timedelta(max(150 // self.dates, 1) * number)
        name = f"S2B_{tile}_{day:%Y%m%d}_0_L2A"
        folder = Path(self.name, name)
        folder.mkdir(parents=True, exist_ok=True)
        share_west_of_edge = 1 - OVERLAP if epsg == 32633 else OVERLAP
        west = round((ZONE_EDGE[epsg] - 10 * side * share_west_of_edge) / 60) * 60

        coarse_side = side // 200 + 2
        weather = ndimage.zoom(random.random((coarse_side, coarse_side)), side / 2 / coarse_side, order=1)
        cloud = weather > np.quantile(weather, 1 - CLOUD_SHARE)
        assets = {"scl": self._write(folder / "SCL", np.where(cloud, CLOUD_CODE, 4).astype(np.uint8), epsg, west)}
        with rasterio.open(Path(__file__).resolve().parents[2] / "testdata/shore16.tif") as source:
            ground = source.read()
        for index, (key, metres) in enumerate(BANDS.items()):
            band = (ground[index] * (1 + 0.2 * np.sin(number / 2 + index))).astype(np.int32)
            mirrored = np.block([[band, band[:, ::-1]], [band[::-1], band[::-1, ::-1]]])
            places = np.arange(0, side, metres // 10)
            band = mirrored.take(places, 0, mode="wrap").take(places, 1, mode="wrap")
            band += 1000 + random.integers(-8, 9, band.shape, dtype=np.int32)
            band += 4000 * cloud.repeat(20 // metres, 0).repeat(20 // metres, 1)
            assets[key] = self._write(folder / key, band.clip(1, MISSING - 1).astype(np.uint16), epsg, west)
            assets[key]["eo:bands"] = [{"name": key, "common_name": key}]
            assets[key]["raster:bands"][0].update(scale=0.0001, offset=-0.1)

        w, s, e, n = transform_bounds(epsg, 4326, west, NORTH - 10 * side, west + 10 * side, NORTH)
        properties = {"datetime": f"{day}T09:58:00Z", "platform": "sentinel-2b", "proj:epsg": epsg}
        item = {"type": "Feature", "stac_version": "1.0.0", "id": name, "bbox": [w, s, e, n], "links": []}
        item["geometry"] = {"type": "Polygon", "coordinates": [[[w, s], [e, s], [e, n], [w, n], [w, s]]]}
        (folder / f"{name}.json").write_text(json.dumps(item | {"properties": properties, "assets": assets}))

    def _write(self, stem: Path, values: np.ndarray, epsg: int, west: int) -> dict:
        """Write one file, in the tiles of ESA's JPEG 2000 or of the public COGs, and return its asset."""
        metres = 10 * self.side // len(values)
        if self.is_jpeg_2000:
            path = stem.with_suffix(".jp2")
            tile = 1024 if metres == 10 else 640
            options = {
                "driver": "JP2OpenJPEG",
                "quality": 100,
                "reversible": "YES",
                "blockxsize": tile,
                "blockysize": tile,
            }
        else:
            path = stem.with_suffix(".tif")
            options = {
                "driver": "COG",
                "nodata": 0,
                "compress": "DEFLATE",
                "predictor": 2,
                "level": 1,
                "overviews": "NONE",
            }
            options["blocksize"] = 10240 // metres
        transform = rasterio.Affine(metres, 0, west, 0, -metres, NORTH)
        shape = {"width": len(values), "height": len(values), "count": 1, "dtype": values.dtype}
        with rasterio.open(path, "w", crs=epsg, transform=transform, **shape, **options) as image:
            image.write(values, 1)
        return {
            "href": f"./{path.name}",
            "type": "image/jp2" if self.is_jpeg_2000 else "image/tiff; application=geotiff; profile=cloud-optimized",
            "roles": ["data"],
            "proj:shape": values.shape,
            "proj:transform": transform[:6],
            "raster:bands": [{"nodata": 0, "data_type": values.dtype.name, "spatial_resolution": metres}],
        }


def file_of(item: Path, key: str) -> Path:
    return next(item.parent.glob(f"{key}.*"))


def items_in(folder: Path | str) -> list[Path]:
    return sorted(Path(folder).glob("*/*.json"))


def common_grid(items: list[Path]) -> dict:
    """The first tile's grid, grown to hold both."""
    boxes = []
    for item in (items[0], items[-1]):
        with rasterio.open(file_of(item, "red")) as band:
            boxes.append(transform_bounds(band.crs, 32633, *band.bounds))
    west, south = np.floor(np.min(boxes, axis=0)[:2] / 20) * 20
    east, north = np.ceil(np.max(boxes, axis=0)[2:] / 20) * 20
    transform = rasterio.Affine(10, 0, west, 0, -10, north)
    return {
        "crs": "EPSG:32633",
        "transform": transform,
        "width": int(east - west) // 10,
        "height": int(north - south) // 10,
    }


def median_of(layers: list[np.ndarray], counts: np.ndarray) -> np.ndarray:
    """Sort by exchanges of whole layers, which beats numpy's own sort and median several times over."""
    layers = list(layers)
    for turn in range(len(layers)):
        for low in range(turn % 2, len(layers) - 1, 2):
            one, other = layers[low : low + 2]
            layers[low : low + 2] = np.minimum(one, other), np.maximum(one, other)
    total = np.zeros(counts.shape, np.uint32)
    for rank, layer in enumerate(layers[: len(layers) // 2 + 1]):
        total += layer * ((counts - 1) // 2 == rank)
        total += layer * (counts // 2 == rank)
    return (total // 2).astype(np.uint16)


def tuned_median(items: list[Path], grid: dict) -> np.ndarray:
    """A strip for each thread. Each tile is warped once a strip, by looking up GDAL's warp of its pixel numbers."""
    by_tile = defaultdict(list)
    for item in items:
        by_tile[item.name.split("_")[1]].append(item)
    numbers = {}
    for tile, (item, *_) in by_tile.items():
        with rasterio.open(file_of(item, "red")) as band, rasterio.MemoryFile() as memory:
            shape = {"width": band.width, "height": band.height, "count": 1, "dtype": "int32", "nodata": -1}
            with memory.open(driver="GTiff", crs=band.crs, transform=band.transform, **shape) as index:
                index.write(np.arange(band.width * band.height, dtype=np.int32).reshape(band.shape), 1)
            with memory.open() as index, WarpedVRT(index, **grid) as warped:
                numbers[tile] = warped.read(1), band.width
    composite = np.zeros((len(BANDS), grid["height"], grid["width"]), np.uint16)

    def merge(top: int) -> None:
        readers = []
        for tile, scenes in by_tile.items():
            strip, side = numbers[tile][0][top : top + ROWS], numbers[tile][1]
            columns = np.flatnonzero((strip >= 0).any(axis=0))
            if not len(columns):
                continue
            part = np.s_[:, columns[0] : columns[-1] + 1]
            inside = strip[part] >= 0
            rows, cols = np.divmod(np.where(inside, strip[part], strip.max()), side)
            lookups = {}
            for step in (1, 2):
                window = Window(0, rows.min() // step, side // step, rows.max() // step - rows.min() // step + 1)
                lookups[10 * step] = window, (rows // step - window.row_off) * window.width + cols // step
            readers.append((scenes, part, inside, lookups))

        def read(item: Path, key: str, lookup: tuple[Window, np.ndarray]) -> np.ndarray:
            with rasterio.open(file_of(item, key)) as band:
                return band.read(1, window=lookup[0]).take(lookup[1])

        is_clear = np.isin(np.arange(256), CLEAR_CODES)
        shape = composite[0, top : top + ROWS].shape
        seen = np.zeros((len(items) // len(TILES), *shape), bool)
        clear = {}
        for scenes, part, inside, lookups in readers:
            for day, item in enumerate(scenes):
                clear[item] = is_clear[read(item, "SCL", lookups[20])] & inside
                seen[day][part] |= clear[item]
        counts = seen.sum(axis=0, dtype=np.int8)
        for band, (key, metres) in zip(composite, BANDS.items()):
            layers = np.full(seen.shape, MISSING, np.uint16)
            for scenes, part, _, lookups in readers:
                for day, item in enumerate(scenes):
                    np.copyto(layers[day][part], read(item, key, lookups[metres]), where=clear[item])
            for row in range(0, shape[0], 8):  # a few rows stay in the processor's cache
                rows = slice(row, min(row + 8, shape[0]))
                band[top:][rows] = median_of(layers[:, rows], counts[rows]) * (counts[rows] > 0)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(merge, range(0, grid["height"], ROWS)))
    return composite


def odc_median(items: list[Path], grid: dict) -> np.ndarray:
    import odc.stac
    import pystac
    from odc.geo.geobox import GeoBox

    stac_items = [pystac.read_file(item) for item in items]
    for item in stac_items:
        pystac.extensions.projection.ProjectionExtension.add_to(item)
        pystac.extensions.raster.RasterExtension.add_to(item)
    geobox = GeoBox((grid["height"], grid["width"]), grid["transform"], grid["crs"])
    cube = odc.stac.load(stac_items, [*BANDS, "scl"], geobox=geobox, groupby="solar_day", chunks={"x": 1024, "y": 1024})
    clear = cube.drop_vars("scl").where(cube.scl.isin(CLEAR_CODES))
    return clear.median("time").fillna(0).astype("uint16").to_array().compute(num_workers=CORES).values


def floor(items: list[Path], grid: dict) -> np.ndarray:
    def decode(path: Path) -> None:
        with rasterio.open(path) as band:
            band.read(1)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(decode, [path for item in items for path in item.parent.iterdir() if path != item]))
    return np.zeros((grid["height"], grid["width"]), np.uint8)


def kmeans(composite: np.ndarray) -> np.ndarray:
    import faiss

    pixels = composite.reshape(len(composite), -1)
    sample = pixels[:, :: pixels.shape[1] // 120_000]
    sample = np.ascontiguousarray(sample[:, sample[0] > 0].T, np.float32)
    model = faiss.Kmeans(len(pixels), CLASSES, niter=20, seed=1, max_points_per_centroid=len(sample))
    model.train(sample)

    def label(start: int) -> np.ndarray:
        rows = np.ascontiguousarray(pixels[:, start : start + CHUNK].T, np.float32)
        return np.where(rows[:, 0] > 0, model.index.search(rows, 1)[1][:, 0] + 1, 255).astype(np.uint8)

    with ThreadPoolExecutor(CORES) as pool:
        return np.concatenate(list(pool.map(label, range(0, pixels.shape[1], CHUNK)))).reshape(composite.shape[1:])


def script(peer: str, folder: str, out: str) -> None:
    items = items_in(folder)
    grid = common_grid(items)
    if peer == "floor":
        classes = floor(items, grid)
    else:
        classes = kmeans({"script": tuned_median, "odc": odc_median}[peer](items, grid))
    with rasterio.open(
        out, "w", "GTiff", count=1, dtype="uint8", tiled=True, compress="deflate", zlevel=1, **grid
    ) as image:
        image.write(classes, 1)


if __name__ == "__main__":
    script(*sys.argv[1:])
