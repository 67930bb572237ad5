"""Products of full size, and the scripts that race on them: granule.py faiss|floor OUT FILE...

A granule is a file per band at 10 and 20 m, in the tiles of ESA's JPEG 2000 files or of the public COGs.
"""

import json
import os
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import rasterio

STEPS = {"B02": 1, "B03": 1, "B04": 1, "B05": 2, "B06": 2, "B07": 2, "B08": 1, "B8A": 2, "B11": 2, "B12": 2}
CORES, ROWS, CHUNK, CLASSES = len(os.sched_getaffinity(0)), 1024, 1 << 16, 16
SAFE = "S2B_MSIL2A_20230605T154819_N0509_R054_T18SUJ_20230605T200000.SAFE"


def make_granule(format: str, side: int) -> list[Path]:
    """In a folder named for the format, with a mask that hides half the tiles. JPEG 2000 is zipped as well."""
    folder = Path(format, SAFE, "GRANULE/L2A/IMG_DATA")
    files = [
        folder / f"T18SUJ_{name}_{10 * step}m.{'jp2' if format == 'jp2' else 'tif'}" for name, step in STEPS.items()
    ]
    if (mask := Path(format, "half.tif")).exists():
        return files
    folder.mkdir(parents=True, exist_ok=True)
    with rasterio.open(Path(__file__).resolve().parents[2] / "testdata/shore16.tif") as source:
        tile = source.read().astype(np.int16)
    tile = np.block([[tile, tile[:, :, ::-1]], [tile[:, ::-1], tile[:, ::-1, ::-1]]])

    def write(path, values, step, **options):
        grid = {"crs": "EPSG:32618", "transform": rasterio.Affine(10 * step, 0, 3e5, 0, -10 * step, 45e5)}
        with rasterio.open(
            path, "w", width=len(values), height=len(values), count=1, dtype=values.dtype, **grid, **options
        ) as image:
            image.write(values, 1)

    def make_band(index, step):
        at = np.arange(0, side, step)
        values = tile[index * len(tile) // len(STEPS)].take(at, 0, mode="wrap").take(at, 1, mode="wrap") + 1000
        values += np.random.default_rng(index).integers(-8, 9, values.shape, np.int16)
        size = 1024 if step == 1 else 640
        jp2 = {"driver": "JP2OpenJPEG", "quality": 100, "reversible": "YES", "blockxsize": size, "blockysize": size}
        cog = {
            "driver": "COG",
            "nodata": 0,
            "compress": "DEFLATE",
            "predictor": 2,
            "level": 1,
            "blocksize": 1024 // step,
        }
        write(files[index], values.astype(np.uint16), step, **(jp2 if format == "jp2" else cog))

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(make_band, range(len(STEPS)), STEPS.values()))
    tags = {"PRODUCT_URI": SAFE, "PRODUCT_START_TIME": "2023-06-05", "BOA_QUANTIFICATION_VALUE": 10000}
    metadata = Path(format, SAFE, "MTD_MSIL2A.xml")
    metadata.write_text("<Product>" + "".join(f"<{key}>{value}</{key}>" for key, value in tags.items()) + "</Product>")
    if format == "jp2":
        with zipfile.ZipFile("jp2/granule.zip", "w") as archive:
            for path in metadata, *files:
                archive.write(path, path.relative_to(format))
    places = np.arange(side // 2) // 512
    write(mask, ((places[:, None] + places) % 2).astype(np.uint8), 2, driver="GTiff", tiled=True, compress="deflate")
    return files


def make_landsat(bands: list[Path]) -> Path:
    """A .tar of seven band files, with a quality layer that is clear."""
    name = "LC09_L2SP_014034_20230601_20230603_02_T1"
    if (path := Path(f"{name}.tar")).exists():
        return path
    with rasterio.open(bands[0]) as first, rasterio.open("qa.tif", "w", **first.profile) as quality:
        quality.write(np.where(first.read() > 0, 21824, 1).astype(np.uint16))
    files = {f"BAND_{number}": file for number, file in enumerate(bands, 1)} | {"QUALITY_L1_PIXEL": Path("qa.tif")}
    groups = {"PRODUCT_CONTENTS": {"LANDSAT_PRODUCT_ID": name, "PROCESSING_LEVEL": "L2SP"}}
    groups["PRODUCT_CONTENTS"] |= {f"FILE_NAME_{key}": file.name for key, file in files.items()}
    groups["IMAGE_ATTRIBUTES"] = {"DATE_ACQUIRED": "2023-06-01", "SUN_ELEVATION": "60"}
    factors = {f"REFLECTANCE_{term}_{key}": value for key in files for term, value in (("MULT", "1e-4"), ("ADD", "0"))}
    metadata = Path(f"{name}_MTL.json")
    metadata.write_text(
        json.dumps({"LANDSAT_METADATA_FILE": groups | {"LEVEL2_SURFACE_REFLECTANCE_PARAMETERS": factors}})
    )
    with tarfile.open(path, "w") as archive:
        for file in metadata, *files.values():
            archive.add(file, file.name)
    return path


def script(peer: str, out: str, *paths: str) -> None:
    """A strip per thread, and over HTTP enough threads to hide the waiting. faiss fits on an overview."""
    os.environ.update(GDAL_NUM_THREADS="1", GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GDAL_CACHEMAX="512")
    pool, local = ThreadPoolExecutor(11 if "://" in paths[0] else CORES), threading.local()

    def overview(path):
        with rasterio.open(path) as band:
            return band.read(1, out_shape=(343, 343)).ravel()

    if peer == "faiss":
        import faiss

        sample = np.ascontiguousarray(np.array(list(pool.map(overview, paths))).T, np.float32)
        model = faiss.Kmeans(len(paths), CLASSES, niter=20, seed=1, max_points_per_centroid=len(sample))
        model.train(sample)

    def label(rows):
        local.bands = getattr(local, "bands", None) or [rasterio.open(path) for path in paths]
        steps = [side // band.width for band in local.bands]
        parts = [
            band.read(1, window=((rows[0] // step, rows[1] // step), (0, band.width)))
            for band, step in zip(local.bands, steps)
        ]
        if peer == "floor":
            return (parts[0] >> 10).astype(np.uint8)
        pixels = np.empty((len(paths), *parts[0].shape), np.uint16)
        for target, part, step in zip(pixels, parts, steps):
            target[:] = part if step == 1 else part.repeat(step, 0).repeat(step, 1)
        pixels = pixels.reshape(len(paths), -1)
        ids = np.empty(pixels.shape[1], np.uint8)
        for start in range(0, len(ids), CHUNK):
            chunk = np.ascontiguousarray(pixels[:, start : start + CHUNK].T, np.float32)
            ids[start : start + CHUNK] = model.index.search(chunk, 1)[1][:, 0] + 1
        return ids.reshape(parts[0].shape)

    with rasterio.open(paths[0]) as first:
        grid = {key: first.profile[key] for key in ("width", "height", "crs", "transform")}
    side = grid["width"]
    strips = [(top, min(top + ROWS, side)) for top in range(0, side, ROWS)]
    with rasterio.open(
        out, "w", "GTiff", count=1, dtype="uint8", tiled=True, compress="deflate", zlevel=1, **grid
    ) as target:
        for rows, ids in zip(strips, pool.map(label, strips)):
            target.write(ids, 1, window=(rows, (0, side)))


if __name__ == "__main__":
    script(*sys.argv[1:])
