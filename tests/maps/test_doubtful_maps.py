"""Maps and references that would give a wrong figure if they were taken at their word."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from map_support import by_id, named_map, plain_map, table
from pyproj import Geod, Transformer
from rasterio.transform import from_origin
from shore import labels, layer, on_shore, right_map, sites
from signature_support import COVERS, FIXTURES
from support import CHECK, SHORE, SHORE16, TRAINING, classify, read, refusal, report, run, write

RANDOM = np.random.default_rng(0)
ROWS, COLUMNS = RANDOM.integers(0, 512, (2, 120))
POINTS = shapely.points(*rasterio.transform.xy(rasterio.open(SHORE).transform, ROWS, COLUMNS))


@pytest.fixture
def covers():
    return shutil.copy(FIXTURES / "covers-v1.tif", "covers.tif")


@pytest.mark.parametrize(("own", "true"), [("Classified", "GrndTruth"), ("class", "checked"), ("RASTERVALU", "class")])
def test_a_reference_that_also_holds_the_maps_own_class(covers, own, true):
    mapped = right_map()[ROWS, COLUMNS]
    truth = np.where(np.arange(120) % 4, mapped, RANDOM.integers(1, 7, 120))
    path = layer("p.gpkg", POINTS, **{own: mapped, true: truth})
    assert "--field" in refusal("accuracy", covers, path)
    result = report("accuracy", covers, path, "--field", true)
    assert result["overall"] == (mapped == truth).mean() and result["adjusted_overall_ci95"] > 0


def test_classes_that_share_a_name_are_one():
    path = named_map("map.tif", [[1, 2, 3, 4]], {1: "water", 2: "forest", 3: "Water", 4: "forest"})
    by_name = named_map("truth.tif", [[7, 8, 7, 7]], {7: "water", 8: "forest"})
    for truth in (by_name, write("numbers.tif", np.array([[3, 4, 1, 1]], "u1"))):
        result = report("accuracy", path, truth)
        assert result["matrix"] == [[2, 0], [1, 1]] and by_id(result, "hectares") == pytest.approx({1: 0.18, 2: 0.18})
    assert classify("recode", path, "--table", table("cluster,class\nwater,5\nforest,6\n"))[0].tolist() == [
        [5, 6, 5, 6]
    ]
    votes = named_map("votes.tif", [[1, 1, 3, 3, 2, 2, 2]], {1: "water", 2: "forest", 3: "water"})
    assert classify("recode", plain_map("one.tif", [[9] * 7]), "--reference", votes)[0].max() == 1


def test_unnamed_clusters_are_no_classes():
    truth = on_shore("truth.tif", labels())
    run("kmeans", SHORE, "k.tif", "--classes", 6, "--save-signatures", "k.json")
    run("majority", "k.tif", "smooth.tif")
    run("mindist", SHORE, "again.tif", "--signatures", "k.json")
    foreign = on_shore("foreign.tif", (right_map() % 6 + 1).astype("u1"))
    for path in ("k.tif", "smooth.tif", "again.tif", foreign):
        assert "isoclass recode" in refusal("accuracy", path, truth)
        run("accuracy", path, truth, "--by-number")
    assert report("accuracy", "k.tif", "smooth.tif")["overall"] > 0.8
    run("recode", "k.tif", "named.tif", "--reference", TRAINING)
    assert report("accuracy", "named.tif", CHECK)["overall"] > 0.7
    run("maxlik", SHORE, "trained.tif", "--training", truth)
    assert report("accuracy", "trained.tif", layer("n.gpkg", sites(CHECK)[0], code=sites(CHECK)[1]))["overall"] > 0.95


def attribute_table(fields, rows, attributes=""):
    head = "".join(
        f'<FieldDefn index="{at}"><Name>{name}</Name><Type>{kind}</Type><Usage>{usage}</Usage></FieldDefn>'
        for at, (name, kind, usage) in enumerate(fields)
    )
    body = "".join(
        f'<Row index="{at}">{"".join(f"<F>{cell}</F>" for cell in row)}</Row>' for at, row in enumerate(rows)
    )
    return f"<GDALRasterAttributeTable {attributes}>{head}{body}</GDALRasterAttributeTable>"


NAME = ("Cover", 2, 2)
TABLES = {
    "bins": attribute_table([NAME], [["lake"], ["oak"], ["town"]], 'Row0Min="10" BinSize="10"'),
    "ranges": attribute_table([("lo", 1, 3), ("hi", 1, 4), NAME], [(25, 35, "town"), (5, 10, "lake"), (11, 24, "oak")]),
    "titles": attribute_table(
        [("OID", 0, 0), ("VALUE", 0, 0), ("Class_Name", 2, 0)], [(0, 30, "town"), (1, 10, "lake"), (2, 20, "oak")]
    ),
}
NAMED = {10: "lake", 20: "oak", 30: "town"}


@pytest.mark.parametrize("kind", TABLES)
def test_attribute_tables_keyed_in_any_way(kind):
    path = plain_map("map.tif", [[10, 20, 30]])
    Path("map.tif.aux.xml").write_text(
        f'<PAMDataset><PAMRasterBand band="1">{TABLES[kind]}</PAMRasterBand></PAMDataset>'
    )
    assert by_id(report("area", path), "name") == NAMED


def test_attribute_tables_inside_the_file_and_esris():
    import tifffile

    item = f'<Item name="DEFAULT_RASTER_ATTRIBUTE_TABLE" sample="0" role="rat">{TABLES["titles"]}</Item>'
    tag = (42112, "s", 0, f"<GDALMetadata>{item}</GDALMetadata>", True)
    for options in ({}, {"bigtiff": True, "byteorder": ">"}):
        tifffile.imwrite("inside.tif", np.array([[10, 20, 30]], "u1"), extratags=[tag], **options)
        assert by_id(report("area", "inside.tif"), "name") == NAMED
    layer("t.shp", POINTS[:3], Value=[30, 10, 20], Count=[1.0] * 3, NLCD_Land=["town", "lake", "oak"])
    Path("t.dbf").rename("esri.tif.vat.dbf")
    assert by_id(report("area", plain_map("esri.tif", [[10, 20, 30]])), "name") == NAMED


@pytest.mark.parametrize("value", [0, 9])
def test_a_reference_class_that_is_the_maps_nodata(value):
    path = write("map.tif", np.array([[value, value, value, 1, 1, 2, 2]], "u1"), nodata=value)
    truth = write("truth.tif", np.array([[value, value, 1, value, 1, 2, -1]], "i2"), nodata=-1)
    result = report("accuracy", path, truth)
    assert result["overall"] == 4 / 6 and "counted as a class" in result["messages"][0]
    result = report("accuracy", path, truth, "--nodata", value)
    assert result["samples"]["nodata"] == 3 and "but for the 2 samples on nodata" in "".join(result["messages"])


def test_polygons_give_no_margins(covers):
    result = report("accuracy", covers, CHECK)
    margins = [value for row in (result, *result["classes"]) for key, value in row.items() if key.endswith("_ci95")]
    assert set(margins) == {None} and result["adjusted_overall"] > 0.9 and not result["messages"]


def test_the_training_file_is_no_independent_reference():
    run("train", SHORE, "s.json", "--training", TRAINING)
    run("maxlik", SHORE, "map.tif", "--signatures", "s.json")
    run("majority", "map.tif", "smooth.tif")
    run("kmeans", SHORE, "k.tif")
    run("recode", "k.tif", "voted.tif", "--reference", TRAINING)
    for path in ("map.tif", "smooth.tif", "voted.tif"):
        assert "not independent" in run("accuracy", path, shutil.copy(TRAINING, "copy.geojson")).stderr
        assert "independent" not in run("accuracy", path, CHECK).stderr


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("+proj=geos +h=35786023 +lon_0=-75 +sweep=x +ellps=GRS80", from_origin(-56e5, 56e5, 4e4, 4e4)),
        ("+proj=ortho +lat_0=50 +lon_0=10 +ellps=WGS84", from_origin(-65e5, 65e5, 46e3, 46e3)),
        ("EPSG:32633", from_origin(-3e5, 6e6, 100, 100)),
    ],
)
def test_hectares_far_from_a_projections_centre(crs, transform):
    to_degrees = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform
    lons, lats = to_degrees(*transform * np.meshgrid(np.arange(281), np.arange(281)))
    ids, expected = np.full((280, 280), 255), {1: 0.0, 2: 0.0}
    for row, column in np.ndindex(280, 280):
        ring = np.array([row, row, row + 1, row + 1]), np.array([column, column + 1, column + 1, column])
        if (row + column) % 5 == 0 and np.isfinite(lons[ring]).all():
            ids[row, column] = 1 + (np.hypot(row - 140, column - 140) > 128)
            expected[ids[row, column]] += (
                abs(Geod(ellps="WGS84").polygon_area_perimeter(lons[ring], lats[ring])[0]) / 1e4
            )
    result = report("area", plain_map("map.tif", ids, crs=crs, transform=transform), "--memory", "1M")
    assert by_id(result, "hectares") == pytest.approx(expected, rel=0.005)


@pytest.mark.skipif(not shutil.which("gdalwarp"), reason="needs gdalwarp")
def test_two_maps_joined_by_gdalwarp():
    for name, classes in (("a", 3), ("b", 4)):
        run("kmeans", SHORE16, f"{name}.tif", "--classes", classes)
    subprocess.run(["gdalwarp", "-q", "a.tif", "b.tif", "both.tif"], check=True)
    assert list(by_id(report("area", "both.tif"), "name")) == [1, 2, 3, 4]


def test_a_star_in_place_of_the_legend(covers):
    with rasterio.open(covers, "r+") as image:
        image.update_tags(ISOCLASS_CLASSES="*", ISOCLASS_COMMAND="*")
    assert list(by_id(report("area", covers), "population").values()) == np.bincount(right_map().ravel())[1:].tolist()


def test_what_release_0_1_0_wrote_opens_whole(covers):
    assert np.array_equal(classify("maxlik", SHORE, "--signatures", COVERS)[0], read(covers)[0])
    found, result = classify("maxlik", SHORE, "--signatures", FIXTURES / "signatures-v1.gsg")
    assert np.array_equal(found, read(covers)[0]) and by_id(result, "name")[4] == "bare field"
    assert by_id(report("area", covers), "name") == dict(zip(*sites()[1:]))
    assert "isoclass recode" in refusal(
        "accuracy",
        FIXTURES / "clusters-v1.tif",
        write("t.tif", read(FIXTURES / "clusters-v1.tif"), **{"transform": rasterio.open(SHORE16).transform}),
    )


def test_the_clusters_and_the_table_of_release_0_1_0_give_its_maps():
    clusters = FIXTURES / "clusters-v1.tif"
    found, _ = classify("mindist", SHORE16, "--signatures", FIXTURES / "clusters-v1.json")
    assert np.array_equal(found, read(clusters)[0])
    named = report("recode", clusters, "named.tif", "--table", FIXTURES / "names-v1.csv")
    populations = {row["name"]: row["population"] for row in named["classes"]}
    assert populations == {"water": 26644, "marsh": 19650, "sand": 1172, "bare field": 0, "crop": 6078, "forest": 8318}
    with rasterio.open("named.tif") as image:
        assert image.colormap(1)[1][:3] == (0x1F, 0x4E, 0x9C)


def test_arcgis_names_are_letters_and_digits():
    run("signatures", COVERS, "--rename", "1=Forêt (mixed, " + "very " * 9 + "old)", "-o", "s.gsg")
    assert " Foretmixedveryveryveryveryveryv\n" in Path("s.gsg").read_text()
    assert report("signatures", "s.gsg")["classes"][0]["name"].endswith("very old)")
