"""Every criterion, in the book's order."""

from cbtlib.evaluation.biomarkers import BIOMARKERS
from cbtlib.evaluation.centeredness import CENTEREDNESS
from cbtlib.evaluation.criterion import Criterion
from cbtlib.evaluation.global_topology import GLOBAL_TOPOLOGY
from cbtlib.evaluation.node_topology import NODE_TOPOLOGY
from cbtlib.evaluation.prediction import PREDICTION
from cbtlib.evaluation.reliability import RELIABILITY
from cbtlib.evaluation.separation import DISTANCES

_OF_THE_SURVEY = [CENTEREDNESS, BIOMARKERS, NODE_TOPOLOGY, GLOBAL_TOPOLOGY, DISTANCES]
_OURS = [RELIABILITY, PREDICTION]
#: The criteria by name.
CRITERIA = {criterion.name: criterion for criterion in _OF_THE_SURVEY + _OURS}
#: The names of the survey's five.
SURVEY_CRITERIA = tuple(criterion.name for criterion in _OF_THE_SURVEY)


def criterion_called(name: str | Criterion) -> Criterion:
    """The criterion of this name. A record stands for itself."""
    if isinstance(name, Criterion):
        return name
    if name not in CRITERIA:
        raise ValueError(f"No criterion is called {name!r}: use {', '.join(CRITERIA)}.")
    return CRITERIA[name]
