"""Resolution of a YAML config, its overrides and its sweep to cells, for any study type."""

from simcli.config.overrides import Overrides as Overrides
from simcli.config.planner import CellEntry as CellEntry
from simcli.config.reader import Config as Config
from simcli.config.reader import Study as Study
from simcli.config.reader import sanitize_file_name as sanitize_file_name
from simcli.config.settings import Precision as Precision
from simcli.config.settings import Settings as Settings
from simcli.config.settings import attribute_errors_to as attribute_errors_to
