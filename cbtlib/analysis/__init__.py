"""From templates to findings: covariates, sites, group differences, and scores for new people."""

from cbtlib.analysis.adjustment import Adjust, ComBat
from cbtlib.analysis.difference import GroupDifference, group_difference
from cbtlib.analysis.reference import Reference
