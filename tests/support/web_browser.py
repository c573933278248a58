"""Headless Chromium on local files, kept off the network."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.ui import WebDriverWait

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-dev-shm-usage",
    "--window-size=1400,1000",
]


def start_browser(directory):
    """A WebDriver that keeps its settings in `directory`. As a context manager, it quits."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    root_only = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in (*FLAGS, *root_only, f"--user-data-dir={directory}"):
        options.add_argument(flag)
    options.ignore_local_proxy_environment_variables()
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def open_page(browser, url):
    """Loads it afresh, also where only the fragment is new, and waits until it is drawn."""
    browser.get("about:blank")
    browser.get(url)
    WebDriverWait(browser, 60, poll_frequency=0.01).until(
        lambda _: browser.execute_script("return document.body.ariaBusy === 'false'"))
