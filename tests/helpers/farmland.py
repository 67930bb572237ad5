"""A made scene of square fields, with a site in each."""

import numpy as np
from support import NORTH, WEST, classify, square, write, write_sites

SIDE = 120
MEANS = np.array([[100, 100, 100, 100], [118, 100, 110, 100], [100, 118, 100, 110]])


def fields(seed=0, noise=9.0):
    """Three noisy covers in fields of 20 pixels, and a site in each field."""
    random = np.random.default_rng(seed)
    covers = random.permutation(36).reshape(6, 6) % 3
    truth = np.kron(covers, np.ones((20, 20), int))
    pixels = MEANS[truth].transpose(2, 0, 1) + random.normal(0, noise, (4, SIDE, SIDE))
    sites = [(square(20 * x + 5, 20 * y + 5, 8), {"class": int(covers[y, x]) + 1}) for y, x in np.ndindex(6, 6)]
    return pixels, truth + 1, sites


def site_labels(truth):
    """The sites of `fields` as a label raster."""
    is_in_site = (np.arange(SIDE) - 5) % 20 < 8
    return np.where(np.outer(is_in_site, is_in_site), truth, 0).astype("u1")


def trained(pixels, sites, *words, command="mixture"):
    return classify(
        command, write("in.tif", pixels.astype("f4")), "--training", write_sites("s.geojson", sites), *words
    )


def point(column, row):
    return {"type": "Point", "coordinates": [WEST + 30 * column + 15, NORTH - 30 * row - 15]}


def write_points(path, points, title="class"):
    """A table of points, which are given as (row, column, class)."""
    lines = [f"x,y,{title}"]
    for row, column, label in points:
        x, y = point(column, row)["coordinates"]
        lines.append(f"{x},{y},{label}")
    with open(path, "w") as file:
        file.write("\n".join(lines))
    return path
