import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        assert not os.environ.get("CI"), "CI must run the browser tests"
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.set_default_timeout(120_000)
        # Pages must work offline, and no test may connect to another machine.
        page.route(
            lambda url: not url.startswith(("http://127.0.0.1:", "file:")),
            lambda route: route.abort(),
        )
        yield page
        browser.close()
