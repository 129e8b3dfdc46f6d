"""These tests look at the build that `make book` leaves in _build."""

import pytest

from cbtlib._runtime.source import ROOT


@pytest.fixture(scope="session")
def build(missing):
    if not (ROOT / "_build" / "html" / "index.html").exists():
        missing("there is no build to check: run `make book` first")
    return ROOT / "_build"
