"""What people do in a notebook: arithmetic on xarray objects, round trips through pandas, and slips."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import rioxarray
import xarray as xr
from support import GRID, write

import isoclass

NAMES = ("red", "nir", "swir16")
TRUTH = np.repeat([1, 2], 300).reshape(20, 30).astype("uint8")
MEANS = np.array([[500, 3000, 1500], [2000, 1000, 300]])
PIXELS = (np.moveaxis(MEANS[TRUTH - 1], -1, 0) + np.random.default_rng(0).normal(0, 30, (3, 20, 30))).astype("int16")


@pytest.fixture
def image():
    return rioxarray.open_rasterio(write("in.tif", PIXELS, NAMES))


@pytest.fixture
def model(image):
    return isoclass.MaxLik().fit(image, TRUTH)


def test_an_image_that_was_rescaled_after_the_fit_is_refused(image, model):
    for apply in (model.predict, model.predict_proba, lambda pixels: model.classify(pixels, "out.tif")):
        with pytest.raises(isoclass.IsoclassError, match="same units"):
            apply(image.copy(data=PIXELS / 10_000))


def test_a_tile_of_nodata_is_labelled_nodata(image, model):
    assert (model.predict(image.copy(data=PIXELS * np.nan)) == 255).all()
    assert (model.predict(PIXELS * np.nan) == 255).all()


def test_predict_warns_as_classify_does_when_few_pixels_fit(model):
    with pytest.warns(isoclass.IsoclassWarning, match="fit some class"):
        model.predict(PIXELS[::-1])


def test_predict_takes_the_remedy_that_it_names(image, model):
    renamed = image.assign_coords(band=["green", "blue", "coastal"])
    with pytest.raises(isoclass.IsoclassError, match="`by_position`"):
        model.predict(renamed)
    assert (model.predict(renamed, by_position=True) == TRUTH).all()


def test_probabilities_declare_their_nodata(image, model):
    assert np.isnan(model.predict_proba(image).rio.nodata)


def test_a_comparison_does_not_inherit_the_names_of_the_classes(image, model):
    covers = isoclass.recode(model.predict(image), table={1: "forest", 2: "sand"}).labels
    is_sand = (covers == 2).assign_attrs(covers.attrs)
    assert [(row["id"], row["name"]) for row in isoclass.area(is_sand)] == [(0, "0"), (1, "1")]


@pytest.mark.parametrize("place_in_pixel", [0, 0.5])
def test_stackstacs_corners_and_centres_give_the_same_grid(model, place_in_pixel):
    transform = GRID["transform"]
    coordinates = {
        "band": list(NAMES),
        "x": transform.c + transform.a * (np.arange(30) + place_in_pixel),
        "y": transform.f + transform.e * (np.arange(20) + place_in_pixel),
        "epsg": 32618,
    }
    stack = xr.DataArray(PIXELS, coordinates, ("band", "y", "x"), attrs={"transform": transform})[:, 3:, 5:]
    covers = model.predict(stack)
    xr.align(covers, stack, join="exact")
    with isoclass.open("in.tif", window=(5, 3, 25, 17)) as expected:
        for pixels in (stack, covers):
            with isoclass.open(pixels) as source:
                assert (source.grid.transform, source.grid.crs) == (expected.grid.transform, expected.grid.crs)


def test_a_sample_goes_through_pandas_into_accuracy(image, model):
    covers = model.predict(image)
    sample = isoclass.sample(covers, size=100)
    table = pd.DataFrame(sample)
    table["reference"] = covers.sel(x=xr.DataArray(table.x), y=xr.DataArray(table.y)).values
    with pytest.raises(isoclass.IsoclassError, match="points_from_xy"):
        isoclass.accuracy(covers, table)
    points = geopandas.GeoDataFrame(table, geometry=geopandas.points_from_xy(table.x, table.y))
    for crs in (sample.crs, 32618):
        assert isoclass.accuracy(covers, points, sites_crs=crs).adjusted_overall is not None
    assert isoclass.accuracy(covers, points.set_crs(sample.crs)).overall == 1


def test_a_list_of_bands_is_stacked_with_its_masks(model):
    bands = [np.ma.masked_array(band, TRUTH == 2) for band in PIXELS]
    assert (model.predict(bands) == np.where(TRUTH == 2, 255, 1)).all()


def test_numpys_truth_values_serve():
    assert isoclass.KMeans(standardize=np.True_).standardize is True


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: model.predict(None), "input image"),
        (lambda model: model.predict(model), "is a Model"),
        (lambda model: model.predict([PIXELS[0], PIXELS[1, 1:]]), "shapes"),
        (lambda model: model.save(None), "path of a file"),
        (lambda model: model.classify(PIXELS, 3), "path of a file"),
        (lambda model: isoclass.separability(model), "path of a file"),
        (lambda model: isoclass.MaxLik().fit(PIXELS, signatures=model), "path of a file"),
        (lambda model: isoclass.MaxLik().fit(PIXELS, [TRUTH, TRUTH[1:]]), r"training\[1\]` has the shape"),
        (lambda model: isoclass.classify(model, PIXELS, "out.tif"), "give a method"),
        (lambda model: isoclass.area(isoclass.majority(TRUTH)), "is a MajorityReport"),
        (lambda model: isoclass.area(TRUTH).render("html"), "text or json or csv"),
        (lambda model: isoclass.open("in.tif", mask=isoclass.Mask("in.tif", bits=[-1])), "from 0 to 31"),
        (lambda model: isoclass.open("in.tif", mask=isoclass.Mask(TRUTH)), "takes files"),
    ],
)
def test_a_slip_gets_a_remedy(model, call, words):
    with pytest.raises(isoclass.IsoclassError, match=words):
        call(model)
