"""Headless Chromium and Firefox on local files, kept off the network."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromeService
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.support.ui import WebDriverWait

from support import conda_forge

CHROMIUM_FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-dev-shm-usage",
    "--window-size=1400,1000",
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False, "toolkit.telemetry.unified": False,
    "datareporting.healthreport.uploadEnabled": False, "datareporting.usage.uploadEnabled": False,
    "app.normandy.enabled": False, "extensions.update.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


def start_chromium(directory):
    """A WebDriver that keeps its settings in `directory`. As a context manager, it quits."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    root_only = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in (*CHROMIUM_FLAGS, *root_only, f"--user-data-dir={directory}"):
        options.add_argument(flag)
    options.ignore_local_proxy_environment_variables()
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    return webdriver.Chrome(service=ChromeService(shutil.which("chromedriver")), options=options)


def start_firefox(directory, **preferences):
    """Like start_chromium(). Debian has no geckodriver, so that is conda-forge's."""
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    for flag in "--headless", "--width=1400", "--height=1000":
        options.add_argument(flag)
    for name, value in {**FIREFOX_PREFERENCES, **preferences}.items():
        options.set_preference(name, value)
    options.ignore_local_proxy_environment_variables()
    service = FirefoxService(
        str(conda_forge.install("geckodriver", "geckodriver") / "bin/geckodriver"),
        service_args=["--host", "127.0.0.1", "--profile-root", str(directory)],
        log_path=directory / "geckodriver.log",
        env={**os.environ, "HOME": str(directory), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1",
             "MOZ_CRASHREPORTER_DISABLE": "1"})
    return webdriver.Firefox(service=service, options=options)


def open_page(browser, url):
    """Loads it afresh, also where only the fragment is new, and waits until it is drawn.

    Of a page with a frame, the frame is used.
    """
    browser.get("about:blank")
    browser.get(url)
    if browser.execute_script("return frames.length"):
        browser.switch_to.frame(0)
    WebDriverWait(browser, 60, poll_frequency=0.01).until(
        lambda _: browser.execute_script("return document.body.ariaBusy === 'false'"))
