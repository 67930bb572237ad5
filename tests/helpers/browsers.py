"""Start a browser that stays off the network, and work on a page in it as a user would.

ISOCLASS_TEST_BROWSER chooses chromium or firefox, and makes its absence a failure. Without it, the tests use Chromium,
and are skipped if that is not installed.
"""

import json
import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from support import report
from systems import typed_words

SETTING = "ISOCLASS_TEST_BROWSER"
LAPTOP = (1366, 680)
PHONE = (375, 667)
MARKUP = '</script><img src=x onerror="document.title=1">, "& co'
HIGHLIGHT = (255, 230, 0)
PATIENCE = 30  # seconds
CHROMIUM_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
FIREFOX_PREFERENCES = {
    "browser.download.folderList": 2,  # the folder that browser.download.dir names
    "browser.download.alwaysOpenPanel": False,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "focusmanager.testmode": True,  # A window with no screen then has the focus.
}


def start_browser(downloads):
    chosen = os.environ.get(SETTING, "chromium")
    starters = {"chromium": _start_chromium, "firefox": _start_firefox}
    if chosen not in starters:
        pytest.fail(f"{SETTING} is {chosen!r}; set it to chromium or firefox")
    return Browser(starters[chosen](downloads), downloads)


def _program(*names):
    for name in names:
        if shutil.which(name):
            return shutil.which(name)
    if SETTING in os.environ:
        pytest.fail(f"{names[0]} is not on the PATH")
    pytest.skip(f"{names[0]} is not installed")


def _start_chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium", "chromium-browser")
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root with its sandbox.
    preferences = {
        "download.default_directory": str(downloads),
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    options.add_experimental_option("prefs", preferences)
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def _start_firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox", "firefox-esr")
    options.add_argument("--headless")
    options.enable_bidi = True  # Only by this protocol can its page be as narrow as a phone's.
    for name, value in (FIREFOX_PREFERENCES | {"browser.download.dir": str(downloads)}).items():
        options.set_preference(name, value)
    options.set_capability("unhandledPromptBehavior", {"beforeUnload": "accept"})
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return result


def run_command_shown(browser):
    """Run the command that the page shows, as a shell would split it, and return its report."""
    program, *words = typed_words(browser.text("#command"))
    assert program == "isoclass"
    return report(*words)


@contextmanager
def second_tab(browser, path):
    """Work on the same page in a new tab, and then come back to the first."""
    first = browser.driver.current_window_handle
    browser.driver.switch_to.new_window("tab")
    try:
        browser.visit(path)
        yield
    finally:
        browser.driver.close()
        browser.driver.switch_to.window(first)


def with_storage_blocked(path):
    """Return a copy of a page in which the storage refuses, as it does where a user has blocked sites' data."""
    refusal = "Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('', 'SecurityError') } })"
    text = Path(path).read_text("utf-8").replace("<body>", f"<body><script>{refusal}</script>", 1)
    Path("blocked.html").write_text(text, "utf-8")
    return "blocked.html"


class Browser:
    """A browser, with the few things that the tests do in it. Elements are given by their CSS selectors."""

    def __init__(self, driver, downloads):
        self.driver = driver
        self._downloads = Path(downloads)
        self._size = None

    def open(self, path, size=LAPTOP):
        """Open a page as a user who has never seen it."""
        self.resize(size)
        self.visit(path)
        if self.script("const count = localStorage.length; localStorage.clear(); return count"):
            self.visit(path)

    def visit(self, path):
        """Open a page with whatever work the browser has kept of it."""
        self.driver.get(Path(path).resolve().as_uri())
        wait_for(lambda: self.script("return document.querySelector('[data-ready]') !== null"))

    def resize(self, size):
        if size == self._size:
            return
        self._size = size
        width, height = size
        if self.driver.name == "firefox":
            viewport = {"width": width, "height": height}
            self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)
        else:
            metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def evaluate(self, expression):
        """Return the value of an expression among the names of the page's script, which Firefox hides from `script`."""
        source = """
            const script = document.body.appendChild(document.createElement("script"));
            script.textContent = `document.currentScript.dataset.value = JSON.stringify(${arguments[0]})`;
            return script.dataset.value;
        """
        return json.loads(self.script(source, expression))

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def all(self, selector, attribute):
        """Return a property of every such element, such as its value."""
        source = "return [...document.querySelectorAll(arguments[0])].map((element) => element[arguments[1]])"
        return self.script(source, selector, attribute)

    def text(self, selector):
        return self.all(selector, "textContent")[0]

    def boxes(self, selector):
        source = "return [...document.querySelectorAll(arguments[0])].map((e) => e.getBoundingClientRect().toJSON())"
        return self.script(source, selector)

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def click(self, selector):
        self.find(selector).click()

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def press_with(self, modifier, key):
        self.actions().key_down(modifier).send_keys(key).key_up(modifier).perform()

    def choose(self, selector, value):
        """Give a control a value, as its own dialog or menu would."""
        source = "const control = document.querySelector(arguments[0]); control.value = arguments[1];"
        self.script(source + "control.dispatchEvent(new Event('change'))", selector, value)

    def colour_at(self, selector, across=0.5, down=0.5):
        """Return the red, green and blue of a canvas at these shares of its width and height."""
        source = """
            const [selector, across, down] = arguments;
            const canvas = document.querySelector(selector);
            return [...canvas.getContext("2d").getImageData(canvas.width * across, canvas.height * down, 1, 1).data];
        """
        return tuple(self.script(source, selector, across, down)[:3])

    def warns_on_leaving(self):
        return self.script("return !dispatchEvent(new Event('beforeunload', { cancelable: true }))")

    def download(self):
        """Download the page's table into the current folder, and return its name."""
        self.click("#download")

        def finished():
            files = list(self._downloads.iterdir())
            return len(files) == 1 and files[0].suffix == ".csv" and files[0].stat().st_size and files[0]

        file = wait_for(finished)
        assert not Path(file.name).exists(), "a browser would have renamed this download"
        shutil.move(file, file.name)
        return file.name

    def load(self, path):
        """Give the page a table, as its dialog for files would."""
        self.script("document.getElementById('file').hidden = false")
        self.find("#file").send_keys(str(Path(path).resolve()))
        wait_for(lambda: not self.all("#file", "value")[0])
