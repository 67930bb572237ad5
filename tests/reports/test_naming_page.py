"""The page on which clusters are named, in a real browser."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from browsers import HIGHLIGHT, LAPTOP, MARKUP, PHONE, run_command_shown, second_tab, wait_for, with_storage_blocked
from map_support import named_map, plain_map
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from series import MASKS, by_numpy, made_season
from support import SHORE, read, refusal, run, write

from isoclass.legend.colours import colour_text, default_colour, parse_colour
from isoclass.legend.covers import usual_shades

STRIPES = np.arange(1, 5).repeat(10) * np.ones((40, 1), int)  # four clusters, side by side
CLUSTER_NAMES = "#clusters input"
CLASS_NAMES = "#classes input[type=text]"
CLASS_COLOURS = "#classes input[type=color]"


def make_page(path, *words, out="page.html"):
    run("plot", path, out, "--show", "map", "--size", 200, "--overwrite", *words)
    return out


@pytest.fixture(scope="module")
def stripes_page(tmp_path_factory):
    """Return a page of STRIPES over an image, whose map is map.tif."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stripes"))
        pixels = np.array([STRIPES * 10 + band for band in range(4)], np.uint8)
        image = write("image.tif", pixels, ["blue", "green", "red", "nir"])
        return Path(make_page(plain_map("map.tif", STRIPES), "--image", image)).resolve()


@pytest.fixture
def page(browser, stripes_page):
    plain_map("map.tif", STRIPES)
    browser.open(stripes_page)
    return browser


def field(number):
    return f"#clusters .row:nth-child({number}) input"


def name(page, *names, first=1):
    page.click(field(first))
    page.press(*(text + Keys.ENTER for text in names))


def picked(page):
    return page.all("#clusters .picked button", "textContent")


def colours_on_map(page):
    """Return the colour that the page gives each of the four stripes."""
    return [page.colour_at("#map", across) for across in (0.2, 0.4, 0.6, 0.8)]


def colours_in_file(path):
    with rasterio.open(path) as image:
        return [image.colormap(1)[id][:3] for id in image.read(1)[0, ::10].tolist()]


def zoom(page):
    return page.evaluate("page.viewer.zoom")


def test_a_user_names_the_clusters_and_recode_makes_that_very_map(browser):
    run("kmeans", SHORE, "out.tif", "--classes", 6, "--window", "0,0,128,128")
    browser.open(make_page("out.tif", "--image", SHORE))
    name(browser, "water", "=marsh", MARKUP, "Forêt", "forêt", "WATER")
    browser.visit("page.html")
    names = ["water", "=marsh", MARKUP, "Forêt"]
    assert browser.all(CLUSTER_NAMES, "value") == [*names, "Forêt", "water"]
    assert browser.all(CLASS_NAMES, "value") == names and browser.driver.title == "out.tif"

    assert browser.download() == "out.names.csv"
    assert ',"\'=marsh",' in Path("out.names.csv").read_text("utf-8")
    named = run_command_shown(browser)
    assert [row["name"] for row in named["classes"]] == names and not named["messages"]
    assert (read("out.named.tif") == np.array([0, 1, 2, 3, 4, 4, 1])[read("out.tif")]).all()
    areas = [float(text.removesuffix(" ha")) for text in browser.all("#classes .area", "textContent")]
    assert areas == pytest.approx([row["hectares"] for row in named["classes"]], abs=0.01)
    with rasterio.open("out.named.tif") as image:
        assert browser.all(CLASS_COLOURS, "value") == [colour_text(image.colormap(1)[id][:3]) for id in range(1, 5)]


def test_after_reclustering_the_command_takes_the_new_download_and_the_old_is_refused(browser):
    run("kmeans", SHORE, "out.tif", "--classes", 2, "--window", "0,0,64,64")
    browser.open(make_page("out.tif"))
    name(browser, "old", "older")
    earlier = browser.download()

    run("kmeans", SHORE, "out.tif", "--classes", 2, "--window", "64,0,64,64", "--overwrite")
    browser.visit(make_page("out.tif"))
    assert browser.all(CLUSTER_NAMES, "value") == ["", ""] and not browser.text("#command")
    browser.load(earlier)
    assert "another clustering" in browser.text("#keeping")
    assert "another clustering" in refusal("recode", "out.tif", "x.tif", "--table", earlier)
    name(browser, "new", "newer")
    browser.download()
    name(browser, "corrected")
    assert not browser.text("#command")  # It would take a table that is out of date.
    browser.download()
    assert [row["name"] for row in run_command_shown(browser)["classes"]] == ["corrected", "newer"]


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_nothing_moves_so_a_double_click_stays_on_its_cluster(browser, stripes_page, size):
    browser.open(stripes_page, size)
    fixed = "#clusters .row, canvas, #classes, #next-unnamed, #download"
    before = browser.boxes(fixed)
    browser.actions().double_click(browser.find(field(3))).send_keys("sand", Keys.ENTER).perform()
    assert browser.all(CLUSTER_NAMES, "value") == ["", "", "sand", ""]
    assert browser.boxes(fixed) == before

    browser.actions().double_click(browser.find("#nearest button")).perform()
    assert picked(browser) == ["3"]  # That is the nearest to 4.


def test_two_tabs_share_their_work(page, stripes_page):
    name(page, "water")
    page.script("addEventListener('storage', (event) => event.stopImmediatePropagation(), true)")  # as if asleep
    with second_tab(page, stripes_page):
        name(page, "forest", first=2)
    wait_for(lambda: "forest" in page.script("return JSON.stringify(localStorage)"))
    name(page, "sand", first=3)
    page.click("#undo")
    assert not page.find("#undo").is_enabled()  # Any further step would erase the other tab's name.
    name(page, "crop", first=4)
    page.visit(stripes_page)
    assert page.all(CLUSTER_NAMES, "value") == ["water", "forest", "", "crop"]


def test_a_name_that_is_still_being_typed_outlives_a_reload(page, stripes_page):
    assert not page.warns_on_leaving()
    page.click(field(2))
    page.press("mars")
    page.visit(stripes_page)
    assert page.all(CLUSTER_NAMES, "value") == ["", "mars", "", ""]


def test_blocked_storage_is_told_and_a_download_takes_its_place(page, stripes_page):
    page.visit(with_storage_blocked(stripes_page))
    assert "does not keep your work" in page.text("#keeping.warning")
    name(page, "water", "-x", "water")
    page.choose(CLASS_COLOURS, "#123456")
    assert page.warns_on_leaving()
    table = page.download()
    assert not page.warns_on_leaving()

    page.visit("blocked.html")
    page.load(table)
    assert page.all(CLUSTER_NAMES, "value") == ["water", "-x", "water", ""]
    assert page.all(CLASS_COLOURS, "value")[0] == "#123456"


def test_a_class_is_renamed_as_a_whole_and_keeps_its_colour(page):
    name(page, "water", "water", "field", "sand")
    page.click(CLASS_NAMES)
    page.press("Wasser", Keys.ENTER)
    page.choose("#classes .row:nth-child(2) input[type=color]", "#123456")
    name(page, "forest", first=3)
    assert page.all(CLUSTER_NAMES, "value") == ["Wasser", "Wasser", "forest", "sand"]
    assert page.all(CLASS_COLOURS, "value")[:2] == [colour_text(usual_shades("water")[0]), "#123456"]

    page.click(CLASS_NAMES)
    page.press("Sand", Keys.ENTER)  # The two classes join.
    assert page.all(CLUSTER_NAMES, "value") == ["sand", "sand", "forest", "sand"]
    page.press_with(Keys.CONTROL, "z")
    assert page.all(CLASS_NAMES, "value") == ["Wasser", "forest", "sand"]


def test_a_name_is_reused_by_tab_or_by_a_click_but_never_unasked(page):
    name(page, "forest edge", f"fo{Keys.TAB}", "forest")
    page.click("#classes button")
    assert page.all(CLUSTER_NAMES, "value") == ["forest edge", "forest edge", "forest", "forest edge"]


def test_recode_gives_a_chosen_default_colour_and_leaves_a_cleared_cluster_out(page):
    name(page, "forest", "water", "sand", "unclassified")
    page.choose(CLASS_COLOURS, colour_text(default_colour(1)))
    name(page, Keys.DELETE, first=3)
    page.press(Keys.ESCAPE)
    *named, cleared, unclassified = colours_on_map(page)
    assert len(set(cleared)) == 1 and page.text("#progress") == "1 of 4 unnamed: 36 ha"
    page.download()
    run_command_shown(page)
    assert colours_in_file("map.named.tif") == [*named, (0, 0, 0), unclassified] and named[0] == default_colour(1)


def test_a_named_map_keeps_its_numbers(browser):
    names = {11: "water", 23: "urban", 41: "forest", 90: "marsh"}
    browser.open(make_page(named_map("map.tif", np.array([0, *names])[STRIPES], names)))
    name(browser, "town", "water", first=2)
    browser.download()
    classes = run_command_shown(browser)["classes"]
    assert {row["id"]: row["name"] for row in classes} == {11: "water", 23: "town", 90: "marsh"}
    assert browser.all("#classes .number", "textContent") == ["11", "23", "90"]


def test_the_map_recolours_in_the_default_view_and_a_pick_can_be_undone(page):
    page.actions().move_to_element_with_offset(page.find("#image"), 50, 0).click().perform()
    assert picked(page) == ["3"] and len(page.all("#spectrum polyline", "id")) == 5
    page.press("water", Keys.ENTER)
    assert colours_on_map(page)[2] == usual_shades("water")[0]

    def down_the_fourth():
        return [page.colour_at("#map", 0.85, down) for down in np.linspace(0.5, 0.52, 6)]

    assert HIGHLIGHT in down_the_fourth()
    page.press(Keys.ESCAPE)
    assert not picked(page) and HIGHLIGHT not in down_the_fourth()


def test_the_page_reads_names_as_maps_do(page):
    names = ["Open_Water", "loss of forest", "urban forest", "non-forest", "Woody Wetlands", "constructor", "tree2"]
    shades = page.evaluate(f"{names}.map(usualShades)")
    assert [list(map(parse_colour, texts)) for texts in shades] == [usual_shades(text) for text in names]


def test_typing_replaces_the_old_name_and_numbers_are_no_names(browser):
    browser.open(make_page(write("map.tif", (STRIPES - 1).astype(np.uint8))))
    assert browser.all("#clusters button", "textContent") == ["0", "1", "2", "3"]
    assert browser.all(CLUSTER_NAMES, "value") == [""] * 4
    name(browser, "a", "b")
    name(browser, "c", "d")  # The first is reached by a click, and the second by Enter.
    assert browser.all(CLUSTER_NAMES, "value") == ["c", "d", "", ""]


def test_a_cluster_of_one_pixel_is_found_and_has_its_own_spectrum(browser):
    ids = np.ones((600, 600), np.uint8)
    ids[300:] = 2
    ids[99, 501] = 3  # No dot of a picture of 200 falls on these two.
    ids[501, 99] = 4
    pixels = np.array([ids * 10, ids * 10 + 1])
    pixels[:, 501, 99] = 0
    image = write("image.tif", pixels, nodata=0)
    browser.open(make_page(plain_map("map.tif", ids), "--image", image, "--memory", "4M"))
    assert browser.evaluate("[data.width, data.clusters[2].spectrum]") == [200, [30, 31]]

    browser.click(field(3))
    browser.click("#find")
    assert browser.evaluate("page.viewer.idAt({ x: 0, y: 0 })") == 3 and zoom(browser) > 5
    assert browser.all("#spectrum .main", "id")
    browser.click(field(4))
    assert not browser.all("#spectrum *", "id") and "no spectrum" in browser.text("#picked-title")


def test_the_next_unnamed_of_254_is_one_key_away(browser):
    names = {code: f"cover {code}" for code in range(1, 255) if code not in (7, 200)}
    browser.open(make_page(named_map("map.tif", [np.arange(1, 255)], names)))
    assert browser.text("#progress") == "2 of 254 unnamed: 0.18 ha"
    browser.click("#next-unnamed")
    browser.press("sand")
    browser.press_with(Keys.CONTROL, Keys.ENTER)
    assert picked(browser) == ["200"] and browser.text("#progress") == "1 of 254 unnamed: 0.09 ha"
    (listed,) = browser.boxes("#clusters")
    wait_for(lambda: listed["top"] < browser.boxes("#clusters .picked")[0]["bottom"] <= listed["bottom"] + 1)


def test_on_a_phone_the_field_stays_in_sight_and_a_pinch_zooms(browser, stripes_page):
    browser.open(stripes_page, PHONE)
    assert browser.script("return document.documentElement.scrollWidth <= innerWidth")
    before = zoom(browser)
    (pane,) = browser.boxes("#map")
    fingers = ActionBuilder(browser.driver)
    for direction in -1, 1:
        finger = fingers.add_pointer_input("touch", f"finger {direction}")
        middle = round(pane["x"] + pane["width"] / 2)
        finger.create_pointer_move(0, middle + 20 * direction, round(pane["y"]) + 90, origin="viewport")
        finger.create_pointer_down(button=0)
        finger.create_pointer_move(50, middle + 60 * direction, round(pane["y"]) + 90, origin="viewport")
        finger.create_pointer_up(0)
    fingers.perform()
    assert zoom(browser) == pytest.approx(3 * before, rel=0.05) and not picked(browser)

    browser.resize((PHONE[0], 300))  # what a keyboard leaves
    name(browser, "a", "b", "c")
    browser.script("document.activeElement.scrollIntoView({ block: 'start' })")
    is_on_top = "const box = document.activeElement.getBoundingClientRect();"
    is_on_top += "return document.elementFromPoint(box.x + 5, box.y + 15) === document.activeElement"
    assert browser.script(is_on_top) and picked(browser) == ["4"]


def test_a_trackpad_zooms_by_the_distance_that_was_scrolled(page):
    scroll = "for (const deltaY of arguments) map.dispatchEvent(new WheelEvent('wheel', { deltaY }))"
    before = zoom(page)
    page.script(scroll, *[-4] * 25)
    by_trackpad = zoom(page)
    page.click("#fit")
    page.script(scroll, -100)
    assert by_trackpad == pytest.approx(zoom(page)) and 1.1 < by_trackpad / before < 1.5


def test_the_views_have_their_usual_names(page):
    titles = ["True colour (red, green, blue)", "False colour (nir, red, green)"]
    assert page.all("#rendering option", "textContent") == titles


def test_the_clusters_of_a_composite_are_named_over_that_composite(browser):
    scenes, _, values = made_season([0, 9, 18], shape=(3, 20, 30))
    compositing = ["--composite", "median", *MASKS]
    run("kmeans", *scenes, "out.tif", "--classes", 2, *compositing)
    browser.open(make_page("out.tif", "--image", "scene_*", *compositing))
    mean = by_numpy("median", values)[:, read("out.tif")[0] == 1].mean(axis=1)
    assert browser.evaluate("data.clusters[0].spectrum") == pytest.approx(mean, abs=1)
    name(browser, "a", "b")
    browser.download()
    assert not run_command_shown(browser)["messages"]


def test_the_command_is_quoted_and_reads_the_map_as_the_page_did(browser):
    path = write("it's $my: map.tif", (STRIPES - 1).astype(np.uint8))
    browser.open(make_page(path, "--zero", "unclassified", "--nodata", 3))
    name(browser, "a", "b")
    browser.download()
    result = run_command_shown(browser)
    assert not result["messages"] and read(result["output"])[0, 0, ::10].tolist() == [0, 1, 2, 255]


def test_a_click_that_ends_the_joining_of_two_classes_lands_on_the_class_that_was_clicked(page):
    name(page, "water", "lake", "sand", "forest")
    page.click("#classes .row:nth-child(2) input[type=text]")
    page.press("water")
    page.click("#classes .row:nth-child(3) input[type=text]")
    page.press("beach", Keys.ENTER)
    assert page.all(CLUSTER_NAMES, "value") == ["water", "water", "beach", "forest"]
