"""Every built-in method, as a scikit-learn estimator.

To add one, write its file in this folder, import it here and give it a line in `REGISTER`. The
command line, its help, the figures and the contract tests all read that list.
"""

import re
from collections.abc import Callable

from cbtlib.methods.base import TemplateEstimator, origin_of
from cbtlib.methods.baselines import GeometricMedian, Mean, Median
from cbtlib.methods.cmginet import CMGINet
from cbtlib.methods.consensus import Consensus
from cbtlib.methods.correlations import FisherMean, RiemannianMean
from cbtlib.methods.dgn import DGN
from cbtlib.methods.mgnnet import MGNNet
from cbtlib.methods.mvcfnet import MVCFNet
from cbtlib.methods.nagfs import NAGFS
from cbtlib.methods.netnorm import NetNorm
from cbtlib.methods.per_view import PerView
from cbtlib.methods.rank_matched import RankMatched
from cbtlib.methods.sca import SCA
from cbtlib.methods.sm_netfusion import SMNetFusion
from cbtlib.methods.snf import SNF

#: Every built-in method, in the book's order. Each has a colour, from the colour-blind-safe
#: palettes of Okabe and Ito and of Paul Tol, and its papers' keys in the book's bibliography.
REGISTER: dict[type[TemplateEstimator], tuple[str, list[str]]] = {
    SNF: ("#56B4E9", ["wang2014"]),
    NAGFS: ("#009E73", ["mhiri2020nagfs"]),
    SMNetFusion: ("#E69F00", ["mhiri2020netfusion"]),
    SCA: ("#332288", ["dhifallah2019"]),
    NetNorm: ("#999933", ["dhifallah2020"]),
    MVCFNet: ("#0072B2", ["chaari2020"]),
    CMGINet: ("#CC79A7", ["demir2020"]),
    DGN: ("#D55E00", ["gurbuz2020"]),
    Mean: ("#444444", []),
    Median: ("#808080", []),
    GeometricMedian: ("#BBBBBB", ["weiszfeld1937"]),
    MGNNet: ("#882255", ["gurbuz2021"]),
    Consensus: ("#DDCC77", ["dereus2013", "roberts2017", "betzel2019"]),
    FisherMean: ("#88CCEE", []),
    RiemannianMean: ("#AA4499", ["varoquaux2010"]),
    RankMatched: ("#117733", ["bolstad2003"]),
    PerView: ("#44AA99", []),
}

#: All that `compare` runs unless told otherwise: the survey's eight methods and three baselines.
ALL = tuple(method for method in REGISTER if method.origin in ("survey", "baseline"))
#: Each method's colour throughout the book, by its label.
COLOURS = {method.label: colour for method, (colour, _) in REGISTER.items()}
PAPERS = {method: papers for method, (_, papers) in REGISTER.items()}

__all__ = ["ALL", "COLOURS", "REGISTER", "TemplateEstimator", "by_name", "origin_of"]
__all__ += [method.__name__ for method in REGISTER]


def by_name(name: str) -> Callable[..., TemplateEstimator]:
    """The built-in method called `name`, whatever its case, spaces and punctuation.

    Call the result, with any parameters, to get an estimator. A name that ends in "per view"
    gives that method inside `PerView`.

    Examples
    --------
    >>> from cbtlib.methods import by_name
    >>> by_name("geometric-median")(n_iter=50)
    GeometricMedian(n_iter=50)
    >>> by_name("median-per-view")()
    PerView(estimator=Median())
    """
    fusing = {_letters(method.label): method for method in REGISTER if not method.per_view}
    if method := fusing.get(_letters(name)):
        return method
    if inner := fusing.get(_letters(name).removesuffix("perview")):
        return lambda **parameters: PerView(inner(**parameters))
    known = ", ".join(method.label for method in fusing.values())
    raise ValueError(
        f"There is no method called {name!r}. Choose from: {known}. "
        "For a template of each view, add 'per view', as in mean-per-view."
    )


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
