"""Folds, the criteria, who is best, and verdicts. Results are tidy DataFrames."""

from cbtlib._runtime.dask_cluster import cluster
from cbtlib.evaluation.centeredness import correlation
from cbtlib.evaluation.claims import verdicts
from cbtlib.evaluation.comparison import Comparison, compare
from cbtlib.evaluation.criteria import CRITERIA, SURVEY_CRITERIA
from cbtlib.evaluation.criterion import Criterion
from cbtlib.evaluation.fitting import estimator_for, fit_templates
from cbtlib.evaluation.nearest_template import NearestTemplate
from cbtlib.evaluation.panels import AS_IS, MATCHED, PANEL, TRUTH, best_scale, fold_means, select
from cbtlib.evaluation.ranking import fold_scores, leads, standings
from cbtlib.evaluation.reliability import retest, split_halves
from cbtlib.evaluation.summaries import score_table
from cbtlib.evaluation.tuning import grid_search
from cbtlib.evaluation.uncertainty import bootstrap, permutation_test
