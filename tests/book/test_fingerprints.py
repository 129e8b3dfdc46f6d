"""A fingerprint knows the right answer, and a failed check shows only its hint."""

import subprocess
import sys

import numpy as np
import pytest

from cbtlib.exercises import fingerprint, matches


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_rounding_is_forgiven_and_a_wrong_entry_is_not(scale):
    rng = np.random.default_rng(0)
    for answer in scale * rng.random((200, 4, 4)):
        code = fingerprint(answer)
        assert matches(answer * (1 + 9e-6), code)
        assert matches(answer * (1 + 1e-12 * rng.normal(size=(4, 4))), code)
        assert not matches(answer * 1.001, code)
        assert not matches(answer.T, code)
        assert not matches(answer.ravel(), code)


def test_zero_and_missing_values():
    assert matches(1e-15, fingerprint(0))
    assert not matches(1e-6, fingerprint(0))
    assert not matches(None, fingerprint(0))
    assert not matches([np.nan], fingerprint([0]))


def test_a_notebook_shows_the_hint_and_no_code():
    check = "from cbtlib.exercises import checking\nwith checking(): assert 6 * 7 == 0, 'Count.'"
    ipython = [sys.executable, "-m", "IPython", "--quick", "--no-term-title", "-c", check]
    shown = subprocess.run(ipython, capture_output=True, text=True).stdout
    assert shown.strip() == "Not yet. Count."
