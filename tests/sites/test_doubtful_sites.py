"""Fields, tables and masks that could be read in more than one way."""

import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pyogrio.raw
import pytest
import shapely
from map_support import by_id, plain_map
from shore import PIXELS, assert_right_map, csv_file, in_degrees, layer, on_shore, sites
from support import SHORE, TRAINING, classify, read, refusal, report, run

SHAPES, NUMBERS, NAMES = sites()
COUNT = len(SHAPES)
RANDOM = np.random.default_rng(0)
OTHERS = {
    "id": list(range(1, COUNT + 1)),
    "name": [f"site {n}" for n in range(COUNT)],
    "area_ha": RANDOM.random(COUNT).tolist(),
    "slope_class": RANDOM.integers(1, 4, COUNT).tolist(),
    "type": ["polygon"] * COUNT,
    "date": RANDOM.choice(["2023-06-01", "2023-06-02"], COUNT).tolist(),
    "surveyor": RANDOM.choice(["A", "B", "C"], COUNT).tolist(),
} | {f"score{n}": RANDOM.integers(1, 7, COUNT).tolist() for n in range(5)}


@pytest.mark.parametrize("title", ["class", "Class_ID", "landcover"])
def test_a_class_field_among_a_dozen_others(title):
    path = layer("s.gpkg", SHAPES, **OTHERS, **{title: NUMBERS})
    result = assert_right_map(SHORE, "--training", path)
    assert result["parameters"]["field"] == title and not any(by_id(result, "name").values())
    assert report("accuracy", "out.tif", path)["overall"] > 0.95


@pytest.mark.parametrize("rival", ["slope_class", "age_class", "cover_pct", "code", "label_size"])
def test_a_field_that_only_sounds_like_the_class(rival):
    path = layer("s.gpkg", SHAPES, habitat=NUMBERS, **{rival: OTHERS["slope_class"]})
    assert f"--field among: habitat, {rival}" in refusal("maxlik", SHORE, "new.tif", "--training", path)
    assert_right_map(SHORE, "--training", path, "--field", "habitat")


@pytest.mark.parametrize(
    "fields", [{"Name": ["Untitled Polygon"] * COUNT}, {"Id": [0] * COUNT}, {"class": [1] * COUNT, "veg": NAMES}]
)
def test_sites_that_all_fall_in_one_class(fields):
    words = [SHORE, "--training", layer("s.gpkg", SHAPES, **fields)]
    assert "all its sites are one class" in refusal("mindist", SHORE, "new.tif", *words[1:])
    assert len(classify("mindist", *words, "--field", next(iter(fields)))[1]["classes"]) == 1


def test_sites_with_no_field():
    path = layer("lakes.gpkg", SHAPES)
    assert "--layer lakes" in refusal("mindist", SHORE, "new.tif", "--training", path)
    assert by_id(classify("mindist", SHORE, "--training", path, "--layer", "lakes")[1], "name") == {1: "lakes"}


@pytest.mark.parametrize(("number", "name"), [("MC_ID", "MC_name"), ("CODE_18", "LIBELLE")])
def test_names_beside_the_chosen_number_field(number, name):
    path = layer("s.gpkg", SHAPES, **OTHERS, **{number: NUMBERS, name: NAMES})
    assert by_id(assert_right_map(SHORE, "--training", path, "--field", number), "name") == dict(zip(NUMBERS, NAMES))


@pytest.mark.parametrize("name", ["field.shp", "field.geojson"])
def test_sites_named_like_an_envi_image(name):
    assert_right_map(on_shore("field.dat", PIXELS, driver="ENVI"), "--training", layer(name, SHAPES, cls=NUMBERS))


def test_a_second_file_of_sites_does_not_drop_the_first():
    words = "mindist", SHORE, "new.tif", "--window", "0,0,9,9"
    assert "given twice" in refusal(*words, "--signatures", "a.json", "--signatures", "b.json", status=2)
    check = TRAINING.with_name("check.geojson")
    assert (
        report(*words, "--training", TRAINING, f"TRAINING={check}")["parameters"]["training"] == f"{TRAINING} + {check}"
    )


def workbook(path, header, rows, **options):
    columns = [np.array(cells, object if isinstance(cells[0], str) else None) for cells in zip(*rows)]
    pyogrio.raw.write(path, None, columns, header, **options)
    return path


POINTS = [shape.centroid for shape in SHAPES]
WORDS = [name.replace("forest", "forêt – dense") for name in NAMES]
ROWS = [(point.x, point.y, word) for point, word in zip(POINTS, WORDS)]
DEGREES = [(in_degrees(point).x, in_degrees(point).y, word) for point, word in zip(POINTS, WORDS)]
TABLES = {
    "windows": lambda: csv_file("p.csv", ["X", "Y", "Class"], ROWS, "cp1252", delimiter=";"),
    "unicode": lambda: csv_file("p.txt", ["x", "y", "class"], ROWS, "utf-16", delimiter="\t"),
    "excel": lambda: workbook("p.xlsx", ["Easting", "Northing", "class"], ROWS),
    "titled ods": lambda: workbook(
        "p.ods", ["Survey", "b", "c"], [("x", "y", "class"), *(tuple(map(str, row)) for row in ROWS)]
    ),
    "wkt": lambda: csv_file("p.csv", ["WKT", "class"], zip(shapely.to_wkt(POINTS), WORDS)),
    "wkt in degrees": lambda: csv_file(
        "p.csv", ["geometry", "class"], [(f"POINT ({x} {y})", word) for x, y, word in DEGREES]
    ),
    "geojson": lambda: csv_file(
        "p.csv",
        ["system:index", "label", ".geo"],
        zip(range(COUNT), WORDS, (shapely.to_geojson(in_degrees(p)) for p in POINTS)),
    ),
    "lon and lat": lambda: csv_file("p.csv", ["Longitude", "Latitude", "class"], DEGREES),
}


@pytest.mark.parametrize("kind", TABLES)
def test_tables_as_users_save_them(kind):
    expected, _ = classify("mindist", SHORE, "--training", csv_file("clean.csv", ["x", "y", "class"], ROWS))
    found, result = classify("mindist", SHORE, "--training", TABLES[kind]())
    assert np.array_equal(found, expected) and set(by_id(result, "name").values()) == set(WORDS)


def test_workbooks_for_every_table_and_a_choice_of_sheet():
    table = workbook("t.xlsx", ["cluster", "name"], [(1, "prés"), (2, "lac")])
    assert classify("recode", plain_map("map.tif", [[1, 2]]), "--table", table)[0].tolist() == [[2, 1]]
    book = openpyxl.Workbook()
    for sheet in map(book.create_sheet, ("train", "check")):
        for row in (["Survey of 2023"], [], ["x", "y", "class"], *ROWS):
            sheet.append(row)
    book.save("p.xlsx")
    assert "--layer among: train, check" in refusal("mindist", SHORE, "new.tif", "--training", "p.xlsx")
    classify("mindist", SHORE, "--training", "p.xlsx", "--layer", "check")


def test_swapped_coordinates():
    for header, rows in ((["lon", "lat"], DEGREES), (["x", "y"], DEGREES), (["x", "y"], ROWS)):
        path = csv_file("p.csv", [*header, "class"], [(y, x, word) for x, y, word in rows])
        assert "swapped" in refusal("mindist", SHORE, "new.tif", "--training", path)
        csv_file("p.csv", [*header[::-1], "class"], [(y, x, word) for x, y, word in rows])
        assert len(classify("mindist", SHORE, "--training", path)[1]["classes"]) == 6


@pytest.mark.parametrize(
    ("name", "content", "words", "said"),
    [
        (
            "s.xml",
            '<?xml version="1.0"?>\n<RegionsOfInterest version="1.1"/>',
            ["train", SHORE, "s.json", "--training"],
            "ENVI region",
        ),
        (
            "s.txt",
            "; ENVI Output of ROIs (4.8)\n; ID X Y\n1 2 3",
            ["train", SHORE, "s.json", "--training"],
            "ENVI region",
        ),
        ("s.parquet", "PAR1....", ["train", SHORE, "s.json", "--training"], "GeoPackage"),
        ("s.dim", "<Dimap_Document/>", ["kmeans", "OUT=out.tif"], ".img files"),
        (
            "s.clr",
            "1 0 0 255 255 water\n2 0 99 0 255 forest",
            ["recode", "map.tif", "out.tif", "--table"],
            "colour map",
        ),
    ],
)
def test_files_that_cannot_be_read_are_named_for_what_they_are(name, content, words, said):
    Path(name).write_text(content)
    plain_map("map.tif", [[1, 2]])
    assert said in refusal(*words, name)


DOWN, ACROSS = np.indices(PIXELS.shape[1:])
CLOUD, OUTSIDE = DOWN < 100, ACROSS < 50
QUALITY = {
    "LC08_QA_PIXEL.TIF": np.where(CLOUD, 21824 | 2 << ACROSS % 4, 21824).astype("u2"),
    "T18SVG_SCL_20m.tif": np.where(
        CLOUD, np.array([1, 3, 8, 9, 10])[ACROSS % 5], np.array([2, 4, 5, 6, 7, 11])[ACROSS % 6]
    ).astype("u1"),
    "HLS.S30.T18SVG.2023152T155819.v2.0.Fmask.tif": np.where(CLOUD, 2 << ACROSS % 3, 64 + 32).astype("u1"),
    "QA60.tif": np.where(CLOUD, 1024 << ACROSS % 2, 0).astype("u2"),
}


def masked(*words):
    return classify("mindist", SHORE, "--training", TRAINING, "--exclude", "sand", *words)[0] == 255


@pytest.mark.parametrize("name", QUALITY)
def test_a_quality_layer_has_its_own_rule_and_every_mask_counts(name):
    on_shore(name, QUALITY[name])
    assert np.array_equal(masked("--mask", name), CLOUD)
    assert np.array_equal(
        masked("--mask", name, f"MASK={on_shore('area.tif', (~OUTSIDE).astype('u1'))}"), CLOUD | OUTSIDE
    )


@pytest.mark.parametrize("name", ["l8_BQA.tif", "scene_fmask.tif"])
def test_a_quality_layer_of_unknown_coding(name):
    on_shore(name, np.where(CLOUD, 2, 1).astype("u1"))
    assert "--mask-values" in refusal("kmeans", SHORE, "new.tif", "--mask", name)
    assert np.array_equal(masked("--mask", name, "--mask-values", 1), CLOUD)


def test_values_and_bits_among_several_masks():
    qa, area = on_shore("QA_PIXEL.tif", 8 * CLOUD.astype("u2")), on_shore("area.tif", (~OUTSIDE).astype("u1"))
    scl = on_shore("SCL.tif", np.where(OUTSIDE, 6, 4).astype("u1"))
    for words in (
        ["--mask", area, "--mask", qa, "--mask-bits", 3],
        ["--mask", scl, "--mask-values", 4, "--mask", qa, "--mask-bits", 3],
        ["--mask", scl, "--mask-values", 4, "--mask-values", 5, "--mask", qa],
    ):
        assert np.array_equal(masked(*words), CLOUD | OUTSIDE)
    assert "right after its --mask" in refusal(
        "kmeans", SHORE, "new.tif", "--mask", qa, "--mask", scl, "MASK_VALUES=4", status=2
    )


def test_a_mask_that_is_one_band_of_a_file():
    stack = on_shore("stack.tif", [*PIXELS[:2], QUALITY["T18SVG_SCL_20m.tif"]], ["B02", "B03", "SCL"])
    assert "'stack.tif(:3)'" in refusal("kmeans", SHORE, "new.tif", "--mask", stack)
    assert all(np.array_equal(masked("--mask", word), CLOUD) for word in ("stack.tif(:3)", "stack.tif(:SCL)"))


@pytest.mark.parametrize("words", [["kmeans"], ["hindu"], ["maxlik", "--training", TRAINING, "--confidence", "maps/"]])
def test_a_wholly_masked_scene_of_a_series(words):
    Path("maps").mkdir()
    for name, is_clear in (("a", 1), ("b", 0)):
        shutil.copy(SHORE, f"{name}.tif")
        on_shore(f"{name}_clear.tif", np.full(CLOUD.shape, is_clear, "u1"))
    done = run(words[0], "a.tif", "b.tif", "maps", "--each", "--mask", "{stem}_clear.tif", *words[1:])
    assert "all nodata" in done.stdout and not done.stderr
    assert (read("maps/b.tif") == 255).all() and (read("maps/a.tif") != 255).all()
    assert "valid pixel" in refusal(words[0], "b.tif", "new.tif", "--mask", "b_clear.tif", *words[1:3])
