"""Every built-in method, as a scikit-learn estimator.

To add one, write its file in this folder, import it here and give it a line in `REGISTER`. The
contract tests read that list, and say if the command's help or the figures' colours lack it.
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

#: Every built-in method, in the book's order, with its papers' keys in the book's bibliography.
REGISTER: dict[type[TemplateEstimator], list[str]] = {
    SNF: ["wang2014"],
    NAGFS: ["mhiri2020nagfs"],
    SMNetFusion: ["mhiri2020netfusion"],
    SCA: ["dhifallah2019"],
    NetNorm: ["dhifallah2020"],
    MVCFNet: ["chaari2020"],
    CMGINet: ["demir2020"],
    DGN: ["gurbuz2020"],
    Mean: [],
    Median: [],
    GeometricMedian: ["weiszfeld1937"],
    MGNNet: ["gurbuz2021"],
    Consensus: ["dereus2013", "roberts2017", "betzel2019"],
    FisherMean: [],
    RiemannianMean: ["varoquaux2010"],
    RankMatched: ["bolstad2003"],
    PerView: [],
}

#: All that `compare` runs unless told otherwise: the survey's eight methods and three baselines.
ALL = tuple(method for method in REGISTER if method.origin in ("survey", "baseline"))

__all__ = ["ALL", "REGISTER", "TemplateEstimator", "by_name", "origin_of"]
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
