"""The tools on maps, and validate, as Python functions: from files and objects, into attributes and DataFrames."""

import json

import geopandas
import numpy as np
import pandas
import pytest
import rioxarray
import shapely
from map_support import own_map
from support import GRID, NORTH, WEST, contents, read, report, run, write

import isoclass

PIXEL_HECTARES = 0.09
NAMES = ["water", "forest", "town"]
BEFORE = np.array([[1, 1, 2, 2], [1, 1, 2, 2], [3, 3, 2, 2], [3, 3, 0, 255]], np.uint8)
AFTER = np.array([[1, 1, 2, 3], [1, 1, 2, 3], [3, 3, 2, 3], [3, 3, 2, 255]], np.uint8)


def data_array(path):
    with rioxarray.open_rasterio(path) as opened:
        return opened.load().squeeze("band", drop=True)


def box(column, row, width, height):
    return shapely.box(WEST + 30 * column, NORTH - 30 * (row + height), WEST + 30 * (column + width), NORTH - 30 * row)


def frame(shapes, **columns):
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=GRID["crs"])


def centres(*columns_and_rows):
    return [box(column, row, 1, 1).centroid for column, row in columns_and_rows]


def numeric_columns(result):
    return list(pandas.DataFrame(result).select_dtypes("number"))


@pytest.fixture(params=[str, data_array], ids=["file", "DataArray"])
def given(request):
    """Return what turns the path of a map into the argument under test."""
    return request.param


@pytest.fixture
def before():
    return own_map("before.tif", BEFORE, NAMES)


@pytest.fixture
def after():
    return own_map("after.tif", AFTER, NAMES)


def test_area_has_names_and_hectares(before, given):
    result = isoclass.area(given(before))
    table = pandas.DataFrame(result)
    assert table["name"].tolist() == NAMES
    assert table["population"].tolist() == [4, 6, 4]
    assert table["hectares"].tolist() == pytest.approx([0.36, 0.54, 0.36])
    assert result.pixels == {"classified": 14, "unclassified": 1, "nodata": 1}
    assert numeric_columns(result) == ["id", "population", "percent", "hectares"]
    assert table.equals(pandas.DataFrame(result.table))
    assert table.equals(pandas.DataFrame(result.classes))


def test_unknown_hectares_are_still_a_numeric_column():
    labels = np.array([[1, 2, 2]], np.uint8)
    for maps in (labels, [labels, labels]):
        table = pandas.DataFrame(isoclass.area(maps))
        assert table["hectares"].dtype == float
        assert table["hectares"].isna().all()


def test_area_by_the_zones_of_a_geodataframe(before, given):
    zones = frame([box(0, 0, 2, 4), box(2, 0, 3, 4)], district=["west", "east"])
    table = pandas.DataFrame(isoclass.area(given(before), zones=zones, field="district"))
    pixels = table.set_index(["zone", "name"])["population"]
    assert pixels[pixels > 0].to_dict() == {
        ("west", "water"): 4,
        ("west", "town"): 4,
        ("east", "forest"): 6,
        ("east", "unclassified"): 1,
        ("east", "nodata"): 1,
        ("east", "off the map"): 4,
    }
    assert numeric_columns(table) == ["id", "population", "hectares", "percent"]


def test_the_rows_of_several_maps_can_be_told_apart(before, after, given):
    table = pandas.DataFrame(isoclass.area([given(before), given(after)]))
    towns = table[table["name"] == "town"]
    assert towns["population"].tolist() == [4, 7]
    assert towns["map"].is_unique


def test_data_is_what_the_command_prints(before, after):
    assert isoclass.area(before).data == report("area", before)
    assert isoclass.accuracy(before, after).data == report("accuracy", before, after)
    result = isoclass.change(before, after)
    assert result.data == json.loads(result.render("json"))


def test_accuracy_against_a_geodataframe(before, given):
    truth = ["water", "water", "forest", "town", "town", "town"]
    reference = frame(centres((0, 0), (1, 1), (2, 0), (3, 1), (0, 2), (1, 3)), cover=truth)
    result = isoclass.accuracy(given(before), reference, field="cover")
    assert result.matrix.tolist() == [[2, 0, 0], [0, 1, 1], [0, 0, 2]]
    assert result.row_titles == ["1 water", "2 forest", "3 town"]
    assert result.overall == pytest.approx(5 / 6)
    assert result.kappa == pytest.approx(0.75)
    assert result.adjusted_overall == pytest.approx((4 + 3 + 4) / 14)
    table = pandas.DataFrame(result).set_index("name")
    assert table["users"].to_dict() == {"water": 1, "forest": 0.5, "town": 1}
    assert table.loc["town", "adjusted_hectares"] == pytest.approx(7 * PIXEL_HECTARES)
    assert list(table.select_dtypes("number")) == list(table)


def test_accuracy_against_another_map(before, after, given):
    result = isoclass.accuracy(given(before), given(after))
    assert result.matrix.tolist() == [[4, 0, 0], [0, 3, 3], [0, 0, 4], [0, 1, 0]]
    assert result.row_titles[-1] == "unclassified"
    assert [row.name for row in result.classes] == NAMES


def test_change_without_an_output_writes_nothing(before, after, given):
    run("change", before, after, "change.tif")
    files = contents()
    result = isoclass.change(given(before), given(after))
    assert contents() == files
    assert np.array_equal(result.labels, read("change.tif").squeeze())
    assert result.names == NAMES
    assert result.matrix / PIXEL_HECTARES == pytest.approx(np.array([[4, 0, 0], [0, 3, 3], [0, 0, 4]]))
    assert result.balance[1].net == pytest.approx(-3 * PIXEL_HECTARES)
    table = pandas.DataFrame(result).set_index(["from", "to"])
    assert table.loc[("forest", "town"), "population"] == 3
    assert numeric_columns(result) == ["id", "population", "hectares"]


def test_change_of_data_arrays_lies_where_they_overlap(before, after):
    earlier = data_array(before)[:, :3]
    later = data_array(after)[1:]
    labels = isoclass.change(earlier, later).labels
    assert labels.x.values.tolist() == earlier.x.values.tolist()
    assert labels.y.values.tolist() == later.y.values.tolist()
    areas = {row.name: row.hectares for row in isoclass.area(labels).classes}
    assert areas == pytest.approx({"water to water": 0.18, "forest to forest": 0.18, "town to town": 0.36})


def test_change_does_not_pass_over_a_window_on_the_later_map(before, after):
    with pytest.raises(isoclass.IsoclassError, match="put the window on BEFORE"):
        isoclass.change(before, f"{after}(1,1,2,2)")
    assert isoclass.change(f"{before}(1,1,2,2)", f"{after}(1,1,2,2)").labels.shape == (2, 2)


def test_change_refuses_arrays_of_two_sizes():
    with pytest.raises(isoclass.IsoclassError, match="differ in size"):
        isoclass.change(AFTER, AFTER[1:])


def test_majority_returns_labels_or_writes_them(given):
    speckled = np.ones((5, 5), np.uint8)
    speckled[2, 2] = 2
    path = own_map("speckled.tif", speckled, NAMES[:2])
    in_memory = isoclass.majority(given(path))
    assert np.array_equal(in_memory.labels, np.ones((5, 5)))
    assert in_memory.changed == 1
    written = isoclass.majority(given(path), "smooth.tif")
    assert written.labels is None
    assert (read("smooth.tif") == 1).all()
    assert written.classes == in_memory.classes == isoclass.area("smooth.tif").classes


def test_labels_carry_their_legend_to_the_next_tool(before):
    merged = isoclass.recode(data_array(before), table={"water": "wet", "forest": "dry", "town": "dry"}).labels
    areas = {row.name: row.hectares for row in isoclass.area(merged).classes}
    assert areas == pytest.approx({"wet": 0.36, "dry": 0.9})
    smoothed = isoclass.majority(merged)
    assert [row.name for row in smoothed.classes] == ["dry", "wet"]
    assert smoothed.labels.rio.crs == GRID["crs"]
    assert smoothed.labels.rio.nodata == 255


@pytest.mark.parametrize(
    ("mapping", "new_ids", "names"),
    [
        ({1: 7, 2: 7, 3: 0}, [7, 7, 0], [""]),
        ({1: "wet", 2: "dry", 3: "Dry"}, [2, 1, 1], ["dry", "wet"]),
        ({np.uint8(1): np.int64(5), 2.0: "dry", "3": 5.0}, [5, 1, 5], ["dry", ""]),
    ],
)
def test_recode_by_a_mapping(before, mapping, new_ids, names):
    result = isoclass.recode(before, table=mapping)
    expected = BEFORE.copy()
    for cluster, new_id in enumerate(new_ids, start=1):
        expected[cluster == BEFORE] = new_id
    assert np.array_equal(result.labels, expected)
    assert [row.class_id for row in result.clusters] == new_ids
    assert [row.name for row in result.classes] == names
    assert result.data["pixels"]["nodata"] == 1


@pytest.mark.parametrize("mapping", [{}, {1: 1.5}, {1: None}, {1: ["water"]}, [1, 2]])
def test_a_bad_mapping_is_refused(before, mapping):
    with pytest.raises(isoclass.IsoclassError, match="table"):
        isoclass.recode(before, table=mapping)


def test_a_vote_in_memory_saves_its_table_only_on_request(before, given):
    reference = frame([box(0, 0, 2, 2), box(0, 2, 4, 1)], cover=["wet", "dry"])
    files = contents()
    result = isoclass.recode(given(before), reference=reference)
    assert contents() == files
    votes = pandas.DataFrame(result.clusters)
    assert votes["name"].tolist() == ["wet", "dry", "dry"]
    assert votes["votes"].tolist() == [4, 2, 2]
    isoclass.recode(given(before), reference=reference, save_table="names.recode.csv")
    assert np.array_equal(isoclass.recode(before, table="names.recode.csv").labels, result.labels)


def test_recode_over_another_map(before, after, given):
    result = isoclass.recode(given(after), table={1: 0, 2: 0, 3: "town"}, over=given(before))
    assert np.array_equal(result.labels, np.where(AFTER == 3, 3, BEFORE))
    assert type(result.labels) is type(isoclass.majority(given(before)).labels)


def test_the_points_of_a_sample_can_be_labelled_and_assessed(given):
    classes = np.repeat(np.array([1, 2], np.uint8), [300, 100]).reshape(20, 20)
    path = own_map("map.tif", classes, NAMES[:2])
    files = contents()
    result = isoclass.sample(given(path), size=40, floor=20)
    assert contents() == files
    assert [row.points for row in result.classes] == [20, 20]
    assert numeric_columns(result) == ["point", "x", "y"]

    points = pandas.DataFrame(result)
    points["reference"] = np.where(points["y"] > NORTH - 30 * 15, "water", "forest")
    labelled = geopandas.GeoDataFrame(points, geometry=geopandas.points_from_xy(points.x, points.y), crs=result.crs)
    assessed = isoclass.accuracy(given(path), labelled)
    assert assessed.overall == 1
    assert [row.adjusted_percent for row in assessed.classes] == pytest.approx([75, 25])


def test_a_written_sample_has_the_points_of_its_file(after):
    table = pandas.DataFrame(isoclass.sample(after, "points.csv", size=9))
    columns = ["point", "stratum", "x", "y"]
    assert table[columns].values.tolist() == pandas.read_csv("points.csv")[columns].values.tolist()


def test_validate_finds_the_mislabelled_site_of_a_geodataframe():
    pixels = np.random.default_rng(0).normal(50, 3, (3, 24, 24))
    pixels[:, :, 12:] += 60
    write("image.tif", pixels.astype(np.uint8))
    west = [box(2, row, 8, 3) for row in range(0, 24, 4)]
    east = [box(14, row, 8, 3) for row in range(0, 24, 4)]
    sites = frame(west + east, cover=["water"] * 7 + ["town"] * 5)
    with rioxarray.open_rasterio("image.tif") as image:
        result = isoclass.validate(image, training=sites)
    table = pandas.DataFrame(result)
    assert table.equals(pandas.DataFrame(isoclass.validate("image.tif", training=sites)))
    assert set(table["name"]) == {"mixture", "maxlik", "mindist", "parallelepiped"}
    assert table["overall"].is_monotonic_decreasing
    assert numeric_columns(result) == ["overall", "mean_f1", "overall_low", "overall_high"]
    worst = result.suspects[0]
    assert (worst.labelled_as, worst.looks_like) == ("water", "town")
    assert east[0].contains(shapely.Point(worst.x, worst.y))
