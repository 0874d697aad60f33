"""Headless Chromium for local files, with no network use and no driver download."""

import os
from contextlib import contextmanager

_FLAGS = (
    *("headless", "disable-gpu", "disable-quic", "no-first-run", "window-size=1280,900"),
    *("disable-background-networking", "disable-component-update", "disable-sync"),
)


@contextmanager
def open_browser(browser_path, driver_path):
    """With both paths given, Selenium never starts its manager, which downloads drivers and sends statistics."""
    from selenium import webdriver

    os.environ.update(SE_AVOID_STATS="true", SE_OFFLINE="true")
    options = webdriver.ChromeOptions()
    options.binary_location = str(browser_path)
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*_FLAGS, *["no-sandbox"] * is_root):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(str(driver_path))) as driver:
        yield driver
