from hypothesis import example, given
from hypothesis import strategies as st

from simcli.config.document import to_plain_data, to_yaml
from simcli.config.parser import parse_yaml

TEXTS = st.text(max_size=12) | st.from_regex(r"[-+01.,e_(): ]{1,6}|yes|inf|null", fullmatch=True)
KEYS = TEXTS.filter(lambda key: key not in ("name", "<<"))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS,
    lambda children: st.lists(children, max_size=3) | st.dictionaries(KEYS, children, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, VALUES, max_size=3))
@example({"a": ["max(1, n)", "1e5", "1,000", "Inf", -float("inf"), 1e-7]})
def test_written_yaml_reads_back_as_the_same_data(data):
    assert parse_yaml(to_yaml(to_plain_data(data)), "text")[0] == data
