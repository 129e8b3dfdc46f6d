"""A `Comparison` as the survey's figures and tables, as sentences, and as a folder of files."""

from cbtlib.report import cohorts, exhibits, findings, overview
from cbtlib.report.files import write
from cbtlib.report.shared_results import precompute
