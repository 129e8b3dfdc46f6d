"""Whole methods against scripts on other packages: the benchmark's races, without the clock."""

from benchmarks import classical
from benchmarks.race import Size


def test_every_classical_race_agrees_with_its_peer():
    verdicts = {r.work: r.agree(r.ours(), r.theirs()) for r in classical.races(Size(28, 0.4))}
    assert len(verdicts) > 10 and all(verdicts.values()), verdicts
