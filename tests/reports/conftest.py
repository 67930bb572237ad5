import pytest


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    from browsers import start_browser

    started = start_browser(tmp_path_factory.mktemp("downloads"))
    yield started
    started.driver.quit()
