"""A season of cloudy scenes, and the composites that numpy makes of them."""

import warnings
from datetime import date, timedelta

import numpy as np
import rasterio
from support import write

PERCENTS = [10, 25, 50, 75, 90]
MASKS = ["--mask", "{stem}_CLM.tif", "--mask-values", "0"]


def made_season(days, shape=(2, 20, 30), dtype="u2", seed=0, cloud=0.4, first=date(2023, 3, 1), **profile):
    """Write a scene and its mask on each of these days. Return their names, their dates and their clear values."""
    random = np.random.default_rng(seed)
    names = []
    dates = [first + timedelta(day) for day in days]
    values = []
    for day in dates:
        pixels = random.uniform(1, 120 if np.dtype(dtype).itemsize == 1 else 9000, shape).astype(dtype)
        is_cloud = random.random(shape[1:]) < cloud
        names.append(write(f"scene_{day}.tif", pixels, **profile))
        write(f"scene_{day}_CLM.tif", is_cloud.astype("u1"), **profile)
        values.append(np.where(is_cloud, np.nan, pixels))
    return names, dates, np.array(values, float)


def by_numpy(rule, values, dates=None, first=None, last=None):
    """The composite of (dates, bands, rows, columns), with NaN for what is not clear."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about pixels that were never seen
        if rule == "median":
            return np.nanmedian(values, axis=0)
        if rule == "percentiles":
            return np.nanpercentile(values, PERCENTS, axis=0).swapaxes(0, 1).reshape(-1, *values.shape[2:])
        first = first or min(dates)
        numbers = np.array([_period(rule, day, first) for day in dates])
        count = _period(rule, last or max(dates), first) + 1
        medians = np.full((count, *values.shape[1:]), np.nan)
        for number in set(numbers):
            medians[number] = np.nanmedian(values[numbers == number], axis=0)
    return np.apply_along_axis(_filled, 0, medians).reshape(-1, *values.shape[2:])


def _period(rule, day, first):
    if rule.endswith("d"):
        return (day - first).days // int(rule[:-1])
    months = {"month": 1, "quarter": 3}[rule]
    return (12 * day.year + day.month - 1) // months - (12 * first.year + first.month - 1) // months


def _filled(series):
    seen = np.flatnonzero(~np.isnan(series))
    return np.interp(np.arange(len(series)), seen, series[seen]) if len(seen) else series


def true_values(path):
    """An image's values with its scales and offsets applied, and NaN for nodata."""
    with rasterio.open(path) as image:
        values = image.read(masked=True).astype(float).filled(np.nan)
        return values * np.reshape(image.scales, (-1, 1, 1)) + np.reshape(image.offsets, (-1, 1, 1))


def assert_rounds_to(found, expected, step=1):
    np.testing.assert_allclose(found, expected, rtol=0, atol=step * 0.500001)
