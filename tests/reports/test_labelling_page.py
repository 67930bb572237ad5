"""The page on which a sample is labelled, in a real browser."""

import csv
from pathlib import Path

import geopandas
import numpy as np
import pytest
from browsers import HIGHLIGHT, MARKUP, PHONE, run_command_shown, second_tab, wait_for, with_storage_blocked
from map_support import named_map
from pyproj import Transformer
from rasterio.transform import from_origin
from selenium.webdriver import Keys
from support import GRID, NORTH, WEST, read, report, run, write

NAMES = {1: "water", 2: "=forest", 3: MARKUP}
COVERS = np.arange(1, 4).repeat(10) * np.ones((30, 1), int)
DRAWING = ("--size", 18, "--seed", 4)
PRESSED = "#choices [aria-pressed=true] span"


def write_inputs():
    noise = np.random.default_rng(0).integers(0, 20, (4, 30, 30))
    write("image.tif", (COVERS * 50 + noise).astype(np.uint8), ["blue", "green", "red", "nir"])
    named_map("my map.tif", COVERS, NAMES)


@pytest.fixture
def page(browser):
    write_inputs()
    run("sample", "my map.tif", "points.html", "--image", "image.tif", *DRAWING)
    browser.open("points.html")
    return browser


def shown(page):
    """Return the number of the point, once its pictures are drawn."""
    number = page.all("#number", "value")[0]
    wait_for(lambda: page.find("#bench").get_attribute("data-ready") == number)
    return int(number)


def answers_in(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [row["reference"] or row["unsure"] for row in csv.DictReader(file)]


def test_accuracy_gives_from_the_download_what_it_gives_from_a_geopackage(page):
    run("sample", "my map.tif", "points.gpkg", *DRAWING)
    points = geopandas.read_file("points.gpkg")
    codes = ((points.geometry.x - WEST) // 300 + 1).astype(int).tolist()
    codes[0] = codes[0] % 3 + 1  # The map is wrong here,
    keys = [*map(str, codes[:14]), "4", "u"]  # and lacks a class there. The last two points are left.
    points["reference"] = [*(NAMES[code] for code in codes[:14]), "marsh", "", "", ""]
    points.to_file("labelled.gpkg")

    page.click("#new-class")
    page.press("marsh", Keys.ENTER, *keys)
    assert page.text("#progress") == "15 labelled, 1 unsure, 2 left" and page.driver.title == "points.html"
    assert page.download() == "points.labels.csv" and "'=forest" in answers_in("points.labels.csv")
    from_page = run_command_shown(page)
    from_gis = report("accuracy", "my map.tif", "labelled.gpkg")
    for key in "matrix", "classes", "frame", "adjusted_overall", "adjusted_overall_ci95":
        assert from_page[key] == from_gis[key]
    assert from_page["overall"] == pytest.approx(13 / 15) and from_page["adjusted_overall_ci95"] > 0
    text = run("accuracy", "my map.tif", "points.labels.csv").stdout
    assert "15 of 18 used; left out are 2 with no class, 1 marked unsure" in " ".join(text.split())

    for sites in "points.labels.csv", "labelled.gpkg":
        run("mindist", "image.tif", f"{sites}.tif", "--training", sites)
    assert np.array_equal(read("points.labels.csv.tif"), read("labelled.gpkg.tif"))


def test_any_point_can_be_revisited_and_any_slip_undone(page):
    page.press("1", "u", "2", "3", Keys.BACKSPACE)
    assert shown(page) == 4 and not page.all(PRESSED, "id")
    page.press(Keys.LEFT)
    assert page.text(PRESSED) == "=forest"
    page.press("1")
    assert shown(page) == 4

    page.script("dispatchEvent(new KeyboardEvent('keydown', { key: '1', repeat: true }))")  # A key is held down.
    page.actions().double_click(page.find("#choices button:nth-child(3)")).perform()
    assert shown(page) == 5
    page.script("sought.selectedIndex = 1; sought.dispatchEvent(new Event('change'))")
    assert shown(page) == 2 and page.text(PRESSED) == "unsure"
    page.click("#number")
    page.press("1", Keys.ENTER, Keys.DELETE)
    assert answers_in(page.download())[:5] == ["", "yes", "water", "'=forest", ""]


def test_a_mistyped_class_is_renamed_at_all_its_points(page):
    page.click("#new-class")
    page.press("mrash", Keys.ENTER, "4", "1", "4", Keys.LEFT)
    page.click("#new-class")
    page.press("marsh")
    page.click("#rename")
    page.press(Keys.RIGHT, "4")
    assert answers_in(page.download())[:4] == ["marsh", "water", "marsh", "marsh"]


def test_labels_outlive_a_second_tab_and_a_reload(page):
    page.press("1")
    with second_tab(page, "points.html"):
        page.press(Keys.RIGHT, "u")
    wait_for(lambda: page.text("#progress") == "1 labelled, 1 unsure, 16 left")
    page.press("1")
    assert page.warns_on_leaving()
    page.visit("points.html")
    assert shown(page) == 4 and page.text("#progress") == "2 labelled, 1 unsure, 15 left"


def test_without_storage_the_work_goes_on_from_a_download_of_that_sample_alone(page):
    page.visit(with_storage_blocked("points.html"))
    assert "does not keep your work" in page.text("#keeping.warning")
    page.press("3", "u", "2")
    table = page.download()
    with open(table, encoding="utf-8-sig", newline="") as file, open("saved.csv", "w", encoding="utf-8") as saved:
        csv.writer(saved, delimiter=";").writerows(csv.reader(file))

    page.visit("blocked.html")
    run("sample", "my map.tif", "other.csv", "--size", 18)
    page.load("other.csv")
    assert "not those of this sample" in page.text("#keeping.warning")
    page.load("saved.csv")
    assert Path(page.download()).read_bytes() == Path(table).read_bytes()


def test_the_page_is_the_same_at_every_point_whatever_the_map_says(browser):
    named_map("map.tif", COVERS, NAMES)
    write("flat.tif", np.full((200, 200), 9, np.uint8), transform=from_origin(WEST - 2400, NORTH + 2400, 30, 30))
    run("sample", "map.tif", "points.html", "--image", "flat.tif", "--size", 6)
    browser.open("points.html")
    pictures = "[...images.querySelectorAll('canvas')].map((canvas) => canvas.toDataURL())"
    appearance = f"return [answers.innerHTML, images.innerHTML, ...{pictures}]"
    seen = set()
    for number in range(1, 7):
        assert shown(browser) == number
        seen.add(tuple(browser.script(appearance)))
        browser.press(Keys.RIGHT)
    assert len(seen) == 1


def test_an_image_of_another_crs_and_pixel_size_lies_under_the_outline(browser):
    """The image is bright only inside the map's one pixel, and in its neighbour to the north-east."""
    transform = from_origin(-75.003, 36.147, 0.00002, 0.00002)
    longitudes, latitudes = transform * np.meshgrid(np.arange(300) + 0.5, np.arange(300) + 0.5)
    xs, ys = Transformer.from_crs(4326, GRID["crs"], always_xy=True).transform(longitudes, latitudes)
    columns, rows = (xs - WEST) // 30, (NORTH - ys) // 30
    is_bright = ((columns == 0) & (rows == 0)) | ((columns == 1) & (rows == -1))
    write("fine.tif", np.where(is_bright, 200, 10).astype(np.uint8), crs="EPSG:4326", transform=transform)
    run("sample", named_map("map.tif", [[1]], NAMES), "points.html", "--image", "fine.tif", "--nodata", "none")
    browser.open("points.html")

    thirds = (1 / 6, 1 / 2, 5 / 6)  # The close view spans three pixels of the map.
    brightness = [[browser.colour_at("canvas", across, down)[2] > 128 for across in thirds] for down in thirds]
    assert brightness == [[False, False, True], [False, True, False], [False, False, False]]
    assert all(browser.colour_at("canvas", across, down)[2] > 128 for across in (0.38, 0.62) for down in (0.38, 0.62))
    (box, _) = browser.boxes("canvas")
    beside_the_pixel = [browser.colour_at("canvas", 1 / 3 - dots / box["width"]) for dots in range(4)]
    assert any(np.allclose(colour, HIGHLIGHT, atol=70) for colour in beside_the_pixel)


def test_on_a_phone_two_images_and_the_classes_are_in_sight_and_stay_put(browser):
    write_inputs()
    run("sample", "my map.tif", "points.html", "--image", "image.tif", "--image", "image.tif", *DRAWING)
    browser.open("points.html", PHONE)
    boxes = browser.boxes("canvas, #choices button")
    assert all(box["left"] >= 0 and box["right"] <= PHONE[0] and box["bottom"] <= PHONE[1] for box in boxes)
    assert all(box["width"] == pytest.approx(box["height"], abs=1) and box["width"] > 140 for box in boxes[:4])
    browser.click("#choices button:nth-child(2)")
    assert shown(browser) == 2 and browser.boxes("canvas, #choices button") == boxes


def test_work_that_goes_on_in_another_browser_is_downloaded_under_a_new_name(page):
    page.press("1", "u", "u")
    first = Path(page.download())
    first.write_text(first.read_text("utf-8").replace('"yes"', "no", 1), "utf-8")
    page.open("points.html")  # It has forgotten the work, and the download.
    page.load(first)
    assert page.text("#progress") == "1 labelled, 1 unsure, 16 left"
    assert page.download() == "points.labels.2.csv"
