"""Formulas: a whitelisted syntax, interpreted on NumPy arrays. A formula cannot run code."""

from simcli.formula.compiler import check_parameter_name as check_parameter_name
from simcli.formula.interpreter import BLOCK_SIZE as BLOCK_SIZE
from simcli.formula.interpreter import Formula as Formula
from simcli.formula.interpreter import evaluate_number as evaluate_number
from simcli.formula.interpreter import evaluate_vector as evaluate_vector
from simcli.formula.registry import find_registered_functions as find_registered_functions
from simcli.formula.registry import register_function as register_function
