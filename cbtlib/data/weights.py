"""What is done to the weights of ready-made networks, and what kind of network they are."""

import re
from pathlib import Path

import numpy as np

from cbtlib.arrays import Array, Matrix, Networks, as_networks
from cbtlib.data import checks, names
from cbtlib.data.parts import Part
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


def regional_levels(stored: Array, missing: list[str]) -> Array:
    """Each region's mean weight, to be checked like a regional value; NaN if unmeasured."""
    matrix, _ = _completed(stored)
    coded = checks.coded_weights(matrix, missing)
    empty = (coded | np.isnan(matrix)).sum(axis=1) == len(matrix) - 1
    coded = coded & ~empty & ~empty[:, None]
    sizes = np.abs(matrix, where=np.isfinite(matrix) & ~empty, out=np.zeros_like(matrix))
    levels = sizes.sum(axis=1) / np.count_nonzero(sizes, axis=1).clip(1)
    return np.where(empty | coded.any(axis=0) | coded.any(axis=1), np.nan, levels)


def network_of(
    part: Part, row: int, regions: list[str], options: Options, choices: list[str]
) -> Matrix:
    """One subject's network over `regions`: symmetric and finite, or else refused by name."""
    matrix, mirrored = _completed(part.values[row])
    if part.regions != regions:
        position = {region: i for i, region in enumerate(part.regions or [])}
        matrix = matrix[np.ix_(*[[position[region] for region in regions]] * 2)]
    subject = (part.subjects or [])[row]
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
        way = "To join the two directions, give symmetrise= (--symmetrise mean)."
        way = way if np.isfinite(matrix).all() else "--missing nan,inf leaves such subjects out."
        raise ValueError(f"{part.origin}: {error} {way}") from None
    if options.negative is None and not part.connectivity and matrix.min() < 0:
        raise ValueError(
            f"{part.origin}: subject {subject} has negative weights in view {part.view}. Choose "
            "what to do with them: negative= (--negative keep), or 'zero' or 'absolute', which "
            "let every method run."
        )
    return matrix


def transform(networks: Networks, options: Options, choices: list[str]) -> None:
    """Apply `negative` and `log_weights` in place, a subject at a time, and say what was done."""
    n_subjects, n_regions, _, n_views = networks.shape
    n_negative = sum(np.count_nonzero(subject < 0) for subject in networks)
    if n_negative:
        share = 100 * n_negative / (n_subjects * n_regions * (n_regions - 1) * n_views)
        done = NEGATIVES[options.negative or "keep"]
        choices.append(f"negative weights ({share:.3g}% of the edges) were {done}")
        if options.log_weights and done == "kept":
            raise ValueError("log_weights needs non-negative weights: add --negative zero.")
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
    if part.values.ndim == 2 or part.view in names.ALIASES:
        return "morphological"
    first = np.nan_to_num(np.asarray(part.values[0], dtype=float), posinf=0, neginf=0)
    bounded = np.abs(first).max() < 1 + 1e-6
    if part.connectivity or (bounded and (first.min() < 0 or np.allclose(first.diagonal(), 1))):
        return "functional"
    for text in (part.view, *Path(part.origin).parts[:-3:-1]):
        for kind, usual in (("structural", names.STRUCTURAL), ("functional", names.FUNCTIONAL)):
            if any(re.fullmatch(usual, word) for word in names.words_in(text)):
                return kind
    counts = not bounded and first.min() >= 0 and (first == first.round()).all()
    return "structural" if counts else "unknown"
