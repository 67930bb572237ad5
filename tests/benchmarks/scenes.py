"""Grow the test images into scenes of any size, with training sites."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin

TESTDATA = Path(__file__).resolve().parents[2] / "testdata"
WEST, NORTH, PIXEL = 300_000, 4_500_000, 30
SITE, SITES_PER_CLASS, STRIP = 12, 5, 512
TILED = {
    "tiled": True,
    "blockxsize": 512,
    "blockysize": 512,
    "compress": "deflate",
    "predictor": 2,
    "interleave": "band",
}


@dataclass(frozen=True)
class Recipe:
    name: str
    rows: int
    columns: int
    bands: int = 6
    dtype: str = "uint8"
    is_compressed: bool = False
    classes: int = 16

    def build(self, folder: Path) -> Path:
        """The image, with NAME.train.tif, NAME.train.geojson and NAME.seeds.csv beside it. Built once."""
        path = folder / f"{self.name}.tif"
        if not path.with_suffix(".train.geojson").exists():
            self._write_image(path)
            self._write_sites(path)
        return path

    def _profile(self, **more) -> dict:
        grid = {"crs": "EPSG:32618", "transform": from_origin(WEST, NORTH, PIXEL, PIXEL), "nodata": 0}
        return {"driver": "GTiff", "height": self.rows, "width": self.columns, **grid, **more}

    def _write_image(self, path: Path) -> None:
        """Mirrored copies with fresh noise, in a tilted footprint, so that nothing compresses unnaturally well."""
        with rasterio.open(TESTDATA / ("shore.tif" if self.dtype == "uint8" else "shore16.tif")) as source:
            tile = source.read().astype(np.float32)
        places = np.linspace(0, len(tile) - 1, self.bands)  # other band counts are interpolated
        below = np.minimum(places.astype(int), len(tile) - 2)
        share = places - below
        tile = (tile[below] * (1 - share[:, None, None]) + tile[below + 1] * share[:, None, None]).astype(np.int16)
        tile = np.block([[tile, tile[:, :, ::-1]], [tile[:, ::-1], tile[:, ::-1, ::-1]]])
        noise, top_value = (1, 255) if self.dtype == "uint8" else (8, 30_000)
        layout = TILED if self.is_compressed else {}
        profile = self._profile(count=self.bands, dtype=self.dtype, photometric="minisblack", bigtiff="if_safer")
        with rasterio.open(path, "w", **profile, **layout, num_threads="all_cpus") as image:
            for top in range(0, self.rows, STRIP):
                ys, xs = np.arange(top, min(top + STRIP, self.rows)), np.arange(self.columns)
                pixels = tile.take(ys, 1, mode="wrap").take(xs, 2, mode="wrap")
                pixels += np.random.default_rng(top).integers(-noise, noise + 1, pixels.shape, np.int16)
                down, across = ys[:, None] / self.rows - 0.5, xs / self.columns - 0.5
                inside = (abs(across + 0.15 * down) < 0.43) & (abs(down - 0.15 * across) < 0.43)
                values = (pixels.clip(1, top_value) * inside).astype(self.dtype)
                image.write(values, window=((top, top + len(ys)), (0, self.columns)))

    def _write_sites(self, path: Path) -> None:
        """Squares over the middle of the scene, classed by brightness. They serve timing, not accuracy."""
        count = self.classes * SITES_PER_CLASS
        steps = np.linspace(0.2, 0.8, int(np.ceil(count**0.5)))
        corners = [(int(y * self.rows), int(x * self.columns)) for y in steps for x in steps][:count]
        windows = [((top, top + SITE), (left, left + SITE)) for top, left in corners]
        with rasterio.open(path) as image:
            windows.sort(key=lambda window: image.read(window=window).mean())
        features, seeds = [], ["x,y,class"]
        profile = self._profile(count=1, dtype="uint8", tiled=True, compress="deflate")
        with rasterio.open(path.with_suffix(".train.tif"), "w", **profile) as labels:
            for rank, window in enumerate(windows):
                number = 1 + rank // SITES_PER_CLASS
                labels.write(np.full((1, SITE, SITE), number, np.uint8), window=window)
                west, south, east, north = labels.window_bounds(window)
                seeds.append(f"{west + 99},{south + 99},{number}")
                ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
                shape = {"type": "Polygon", "coordinates": [ring]}
                features.append({"type": "Feature", "properties": {"class": number}, "geometry": shape})
        path.with_suffix(".seeds.csv").write_text("\n".join(seeds))
        crs = {"type": "name", "properties": {"name": "EPSG:32618"}}
        document = {"type": "FeatureCollection", "crs": crs, "features": features}
        path.with_suffix(".train.geojson").write_text(json.dumps(document))


def band_files(path: Path) -> list[Path]:
    """The same scene as a file per band."""
    with rasterio.open(path) as image:
        files = [path.with_name(f"{path.stem}_B{band}.tif") for band in image.indexes]
        for band, file in enumerate(files, 1):
            if not file.exists():
                with rasterio.open(file, "w", **image.profile | {"count": 1}, predictor=2) as copy:
                    copy.write(image.read(band), 1)
    return files


def odd_files(path: Path) -> None:
    """From a scene: a part in one strip a band and in tiles, a million points, and a chip with two output folders."""
    random = np.random.default_rng(0)
    with rasterio.open(path) as image:
        part, profile = image.read(window=((1500, 5500), (2000, 6000))), image.profile
        points = np.c_[random.uniform(image.bounds[:2], image.bounds[2:], (10**6, 2)), random.integers(1, 9, 10**6)]
    np.savetxt("points.csv", points, "%.2f,%.2f,%d", header="x,y,class", comments="")
    for folder in "chips", "empty", "crowded":
        Path(folder).mkdir(exist_ok=True)
    for number in range(30_000):
        Path(f"crowded/old{number}.tif").touch()
    strip = {"compress": "deflate", "interleave": "band", "blockysize": 4000}
    for name, side, layout in ("strip.tif", 4000, strip), ("tiles.tif", 4000, TILED), ("chips/0.tif", 512, TILED):
        with rasterio.open(name, "w", **profile | {"width": side, "height": side} | layout, zlevel=1) as copy:
            copy.write(part[:, :side, :side])
