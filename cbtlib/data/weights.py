"""What is done to the weights of ready-made networks, and what kind of network they are."""

import re
from pathlib import Path

import numpy as np

from cbtlib.arrays import Array, Matrix, Networks, as_networks
from cbtlib.data import checks, names
from cbtlib.data.parts import Part
from cbtlib.data.questions import Answer, Question, adding_missing
from cbtlib.options import Options

SYMMETRISE = {
    "mean": lambda m: (m + m.T) / 2,
    "max": lambda m: np.maximum(m, m.T),
    "min": lambda m: np.minimum(m, m.T),
    "sum": lambda m: m + m.T,
    "upper": lambda m: np.triu(m) + np.triu(m).T,
    "lower": lambda m: np.tril(m) + np.tril(m).T,
}
NEGATIVES = {"keep": "kept", "zero": "set to zero", "absolute": "made positive"}


def _completed(stored: Array) -> tuple[Matrix, bool]:
    """A copy without its diagonal, which is often 1 or NaN, and whether a triangle was mirrored."""
    matrix = np.array(stored, dtype=np.float64)
    np.fill_diagonal(matrix, 0)
    for half, other in (("upper", np.tril), ("lower", np.triu)):
        if not np.nan_to_num(other(matrix)).any():
            return SYMMETRISE[half](matrix), True
    return matrix, False


def _range_of(stored: Array, options: Options) -> tuple[float, float]:
    """A network's lowest and highest weight, of those that are not codes."""
    matrix, _ = _completed(stored)
    usable = np.isfinite(matrix) & ~checks.stated_codes(matrix, options)
    if matrix.min(where=usable, initial=0) <= -9 or matrix.max(where=usable, initial=0) >= 999:
        usable &= ~np.isin(matrix, checks.CODES)
    return matrix.min(where=usable, initial=0), matrix.max(where=usable, initial=0)


def regional_levels(parts: list[Part], options: Options) -> list[Array]:
    """For each part of a view, (subjects, regions) of mean weights; NaN where unmeasured.

    These can then be checked as regional values are. A weight is judged against the whole cohort,
    so that an edge which is heavy in everyone is no code.
    """
    ranges = np.array([_range_of(matrix, options) for part in parts for matrix in part.values])
    if not options.trusts_values:
        ids = [subject for part in parts for subject in part.ids]
        _ask_about_wild_weights(ranges, ids, parts[0].view, options)
    lowest, highest = ranges.min(), ranges.max()
    return [
        np.array([_levels(matrix, lowest, highest, options) for matrix in part.values])
        for part in parts
    ]


def _ask_about_wild_weights(ranges: Array, ids: list[str], view: str, options: Options) -> None:
    """Ask if a subject's largest weight is a hundred times as large as most subjects' is."""
    extremes = np.where(-ranges[:, 0] > ranges[:, 1], ranges[:, 0], ranges[:, 1])
    usual = np.median(np.abs(extremes))
    if usual and (wild := np.abs(extremes) > 100 * usual).any():
        raise checks.wild_question(
            f"Subject {ids[wild.argmax()]} has the weight {extremes[wild][0]:g} in {view}, where "
            f"most subjects' largest is about {usual:.3g}. It may be a code, or in other units.",
            extremes[wild],
            options,
        )


def _levels(stored: Array, lowest: float, highest: float, options: Options) -> Array:
    matrix, _ = _completed(stored)
    coded = checks.stated_codes(matrix, options)
    if not options.trusts_values and ((matrix < lowest) | (matrix > highest)).any():
        coded |= checks.far_codes(matrix, lowest, highest)
    unmeasured = (coded | np.isnan(matrix)).sum(axis=1) == len(matrix) - 1
    coded &= ~unmeasured & ~unmeasured[:, None]
    has_gap = coded.any(axis=0) | coded.any(axis=1)

    sizes = np.abs(matrix, where=np.isfinite(matrix) & ~unmeasured, out=np.zeros_like(matrix))
    levels = sizes.sum(axis=1) / np.count_nonzero(sizes, axis=1).clip(1)
    return np.where(unmeasured | has_gap, np.nan, levels)


def network_of(
    part: Part, row: int, regions: list[str], options: Options, choices: list[str]
) -> Matrix:
    """One subject's network over `regions`: symmetric and finite, or else refused by name."""
    matrix, mirrored = _completed(part.values[row])
    if part.regions != regions:
        position = {region: i for i, region in enumerate(part.regions or [])}
        order = [position[region] for region in regions]
        matrix = matrix[np.ix_(order, order)]
    subject = part.ids[row]
    if not matrix.any():
        why = ", since its signals correlate no more than noise does" if part.connectivity else ""
        raise ValueError(
            f"{part.origin}: view {part.view} of subject {subject} is all zero{why}. Remove that "
            "subject or that view."
        )
    if mirrored:
        choices.append("matrices that hold one triangle were mirrored")
    elif options.symmetrise:
        matrix = SYMMETRISE[options.symmetrise](matrix)
        choices.append(f"each edge's two directions were joined by the rule '{options.symmetrise}'")
    try:
        matrix = as_networks(matrix[None], [subject], regions, [part.view])[0, ..., 0]
    except ValueError as error:
        raise Question(f"{part.origin}: {error}", _remedies(matrix, options)) from None
    if options.negative is None and not part.connectivity and matrix.min() < 0:
        raise Question(
            f"{part.origin}: subject {subject} has negative weights in view {part.view}, which "
            "only some methods accept.",
            [
                Answer(f"negative weights are to be {done}", {"negative": n})
                for n, done in NEGATIVES.items()
            ],
        )
    return matrix


def _remedies(matrix: Matrix, options: Options) -> list[Answer]:
    """For a network that has gaps, or else is not symmetric."""
    if not np.isfinite(matrix).all():
        codes = adding_missing(options, "nan", "inf", *(["-inf"] if -np.inf in matrix else []))
        return [Answer("such subjects should be left out", codes)]
    return [
        Answer(f"an edge is the {rule} of its two directions", {"symmetrise": rule})
        for rule in ("mean", "max")
    ]


def transform(networks: Networks, options: Options, choices: list[str]) -> None:
    """Apply `negative` and `log_weights` in place, a subject at a time, and say what was done."""
    n_subjects, n_regions, _, n_views = networks.shape
    n_negative = sum(np.count_nonzero(subject < 0) for subject in networks)
    if n_negative:
        share = 100 * n_negative / (n_subjects * n_regions * (n_regions - 1) * n_views)
        done = NEGATIVES[options.negative or "keep"]
        choices.append(f"negative weights ({share:.3g}% of the edges) were {done}")
        if options.log_weights and done == "kept":
            zero = Answer("negative weights should be set to zero", {"negative": "zero"})
            raise Question("log_weights needs non-negative weights.", [zero])
        if options.negative == "zero":
            np.maximum(networks, 0, out=networks)
        elif options.negative == "absolute":
            np.abs(networks, out=networks)
    if options.log_weights:
        np.log1p(networks, out=networks)
        choices.append("each weight w was replaced by log(1 + w)")


def treatments(parts: list[Part], networks: Networks, options: Options) -> dict[str, object]:
    """Those of the options that change what a weight means, with any default filled in."""
    done = {
        "connectivity": next((part.connectivity for part in parts if part.connectivity), None),
        "symmetrise": options.symmetrise,
        "negative": options.negative or ("keep" if networks.min() < 0 else None),
        "log_weights": options.log_weights,
    }
    if options.connectivity == "similarity":
        measures = options.measures or {part.view for part in parts}
        done |= {"connectivity": "similarity", "measures": ",".join(sorted(measures))}
    return {name: value for name, value in done.items() if value}


def kind_of(part: Part) -> str:
    """The kind of network that a part's weights, or else its names, give evidence of."""
    if not part.holds_networks or part.view in names.ALIASES:
        return "morphological"
    first = np.nan_to_num(np.asarray(part.values[0], dtype=float), posinf=0, neginf=0)
    is_bounded = np.abs(first).max() < 1 + 1e-6
    is_correlation = is_bounded and (first.min() < 0 or np.allclose(first.diagonal(), 1))
    if part.connectivity or is_correlation:
        return "functional"
    path = Path(part.origin)
    for text in (part.view, path.name, path.parent.name):
        words = re.split(r"[\W_]+", text.lower())
        for kind, usual in (("structural", names.STRUCTURAL), ("functional", names.FUNCTIONAL)):
            if any(re.fullmatch(usual, word) for word in words):
                return kind
    are_counts = not is_bounded and first.min() >= 0 and (first == first.round()).all()
    return "structural" if are_counts else "unknown"
