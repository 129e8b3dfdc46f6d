import os
import shutil
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")


@pytest.fixture(autouse=True, scope="session")
def _own_result_cache(tmp_path_factory):
    """Tests neither read nor fill the result cache of whoever runs them, nor use the edition's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CBTLIB_CACHE", str(tmp_path_factory.mktemp("results")))
        patch.setenv("CBTLIB_FRESH", "1")
        yield


def skip_or_fail(reason):
    """Something is missing on this machine: a skip for a reader, a failure in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def missing():
    return skip_or_fail


@pytest.fixture(scope="session")
def real_data():
    """The open cohorts and the survey's released files, downloaded if need be."""
    from cbtlib.data import DataUnavailable, download

    try:
        download.fetch_all()
    except DataUnavailable as error:
        skip_or_fail(str(error))


@pytest.fixture(scope="session")
def formats():
    """Public FreeSurfer and ENIGMA samples, which are not downloaded: see docs/developing.md."""
    folder = Path(os.environ.get("CBTLIB_DATA", "")) / "formats"
    if not folder.is_dir():
        pytest.skip("the public FreeSurfer and ENIGMA samples are not in $CBTLIB_DATA/formats")
    return folder


@pytest.fixture(scope="module")
def chromium():
    """Headless Chromium that can resolve no name, so that nothing leaves this machine."""
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        skip_or_fail("Chromium is not on PATH, and CHROMIUM does not name it")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        closed = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[closed, "--disable-quic"])
