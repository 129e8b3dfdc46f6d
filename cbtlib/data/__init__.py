"""Files in, a `Study` out: the readers, the open cohorts and the simulator."""

from cbtlib.data import download
from cbtlib.data.download import DataUnavailable
from cbtlib.data.loading import load, load_cohorts, load_hemispheres
from cbtlib.data.morphology import morphological_networks, similarity_networks
from cbtlib.data.simulator import simulate, simulate_tables
from cbtlib.data.study import Study
from cbtlib.data.timeseries import functional_network
