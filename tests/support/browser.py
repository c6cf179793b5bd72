"""Headless Chromium. The system's, since Playwright's own build cannot play H.264."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@contextmanager
def opened(browser, address, width=1280):
    """Fails on a script error, a dialog, or a request that leaves the site."""
    page, problems = browser.new_page(viewport={"width": width, "height": 900}), []
    home = (address.rpartition("/")[0], "data:")
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(home) or problems.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert not problems
