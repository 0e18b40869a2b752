import itertools
import shutil

import pytest
from browser import Browser


@pytest.fixture(scope="session")
def chromium(skip, tmp_path_factory):
    browser = Browser(shutil.which("chromium") or skip("chromium"), tmp_path_factory.mktemp("home"))
    yield browser
    browser.close()


@pytest.fixture
def page(chromium, tmp_path):
    """page(html) opens a page. The test fails if it throws, or asks for any other file."""
    numbers = itertools.count()

    def open_page(html, fragment=""):
        path = tmp_path / f"{next(numbers)}.html"
        path.write_text(html, encoding="utf-8")
        chromium.open(path, fragment)
        return chromium

    yield open_page
    assert chromium.seen("Runtime.exceptionThrown") == []
    assert len(chromium.seen("Network.requestWillBeSent")) == 1
