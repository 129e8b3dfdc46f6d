"""From templates to findings: covariates, sites, tests, and scores for new people."""

from cbtlib.analysis.adjustment import Adjust, ComBat
from cbtlib.analysis.difference import association, group_difference, paired_difference
from cbtlib.analysis.reference import Reference
from cbtlib.analysis.results import GroupDifference
