"""A YAML parser that records the location of each value.

PyYAML builds the node tree, but its constructor is not used: it reads `1e5` as a string, `010` as 8
and `1:30` as 90, and silently keeps the last of two duplicate keys.
"""

import itertools
import math
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from simcli.validation_messages import ConfigError, KeyPath

MAX_VALUE_COUNT = 100_000
MAX_DEPTH = 20
MAX_NUMBER_LENGTH = 400  # characters; `int` raises an error for very long strings

_KEYWORDS: dict[str, Any] = {
    **dict.fromkeys(["true", "yes", "on"], True),
    **dict.fromkeys(["false", "no", "off"], False),
    **dict.fromkeys(["", "~", "null"], None),
    **dict.fromkeys(["inf", "+inf", ".inf", "+.inf"], math.inf),
    **dict.fromkeys(["-inf", "-.inf"], -math.inf),
    **dict.fromkeys(["nan", ".nan"], math.nan),
}
_NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)
_NUMBER_WITH_COMMA = re.compile(r"\d{1,3}(,\d{3})+|\d+,\d+")
_NUMBER_HINT = "write numbers with no thousands separator and with a decimal point: 1000, 0.5"
_QUOTE_HINT = 'inside [ ] or { }, quote a formula that has commas or brackets: "max(1000, n)"'


def parse_yaml(
    text: bytes | str, source: str, root_path: KeyPath = ()
) -> tuple[Any, dict[KeyPath, str]]:
    """Return the data in `text`, and the location of each key path.

    `source` names the file or the override. An override's value has the key path `root_path`, and
    its locations have no line number.
    """
    parser = _Parser(source, has_line_numbers=not root_path)
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise parser.convert_syntax_error(error) from None
    except yaml.reader.ReaderError as error:
        message = f"not UTF-8 text ({error.reason}, at position {error.position})"
        raise ConfigError(source, (), f"{message}; save it as UTF-8") from None
    except RecursionError:
        raise ConfigError(source, (), f"nesting exceeds the limit of {MAX_DEPTH} levels") from None
    return (None if root is None else parser.parse_node(root, root_path)), parser.locations


def parse_scalar(text: str) -> Any:
    """Return the value of an unquoted scalar: a keyword's, a number, or `text` itself."""
    lowercase = text.lower()
    if lowercase in _KEYWORDS:
        return _KEYWORDS[lowercase]
    if len(lowercase) > MAX_NUMBER_LENGTH or not _NUMBER.fullmatch(lowercase):
        return text
    return float(lowercase) if "." in lowercase or "e" in lowercase else int(lowercase)


def _get_unquoted_text(node: yaml.Node) -> str:
    return node.value if isinstance(node, yaml.ScalarNode) and node.style is None else ""


@dataclass
class _Parser:
    source: str
    has_line_numbers: bool
    locations: dict[KeyPath, str] = field(default_factory=dict)
    value_count: int = 0  # with aliases expanded

    def format_location(self, mark: Any) -> str:
        has_line = mark and self.has_line_numbers
        return f"{self.source}, line {mark.line + 1}" if has_line else self.source

    def convert_syntax_error(self, error: yaml.MarkedYAMLError) -> ConfigError:
        context = error.context or ""
        message = ", ".join(filter(None, [context, error.problem]))
        is_unclosed = "simple key" in context or "quoted scalar" in context or "flow" in context
        mark = error.context_mark if is_unclosed else error.problem_mark
        location = self.format_location(mark)
        if "'\\t'" in message:
            return ConfigError(location, (), "YAML allows no tab here; use spaces")
        if mark and "\xa0" in (mark.buffer or ""):
            message += "; replace the no-break spaces, which come with text copied from a web page"
        if "flow" in context:
            message += f"; close every bracket, and {_QUOTE_HINT}"
        return ConfigError(location, (), f"not valid YAML: {message}")

    def parse_node(self, node: yaml.Node, key_path: KeyPath) -> Any:
        location = self.format_location(node.start_mark)
        self.value_count += 1
        if self.value_count > MAX_VALUE_COUNT or len(key_path) > MAX_DEPTH:
            limits = f"{MAX_VALUE_COUNT:,} values or {MAX_DEPTH} levels"
            raise ConfigError(location, key_path[:1], f"the data exceeds the limit of {limits}")
        self.locations.setdefault(key_path, location)
        if node.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "seq", "map"):
            raise ConfigError(location, key_path, f"YAML tags are not allowed, got {node.tag}")
        if isinstance(node, yaml.MappingNode):
            return self.parse_mapping(node, key_path)
        if isinstance(node, yaml.SequenceNode):
            if node.flow_style:
                self.check_commas(node.value, key_path)
            return [self.parse_node(item, (*key_path, i)) for i, item in enumerate(node.value)]
        if not isinstance(node, yaml.ScalarNode) or node.style or key_path == ("name",):
            return node.value
        if _NUMBER_WITH_COMMA.fullmatch(node.value):
            raise ConfigError(location, key_path, f"got {node.value}; {_NUMBER_HINT}")
        return parse_scalar(node.value)

    def parse_mapping(self, node: yaml.MappingNode, key_path: KeyPath) -> dict[str, Any]:
        if node.flow_style:
            self.check_commas([child for pair in node.value for child in pair], key_path)
        merged: dict[str, Any] = {}  # from the merge key, `<<`
        explicit: dict[str, Any] = {}
        for key_node, value_node in node.value:
            location = self.format_location(key_node.start_mark)
            if not isinstance(key_node, yaml.ScalarNode):
                raise ConfigError(location, key_path, f"a key must be text, got a {key_node.id}")
            key = key_node.value
            child_path = (*key_path, key)
            if key in explicit:
                message = f"duplicate key, first defined at {self.locations[child_path]}"
                raise ConfigError(location, child_path, message)
            if node.flow_style and value_node.start_mark.index == key_node.end_mark.index:
                hint = _NUMBER_HINT if key.isdigit() else "write `key: value`, with the space"
                raise ConfigError(location, key_path, f"{key!r} has no value; {hint}")
            self.locations[child_path] = location
            value = self.parse_node(value_node, child_path)
            if key != "<<":
                explicit[key] = value
                continue
            for item in value if isinstance(value, list) else [value]:
                if not isinstance(item, dict):
                    raise ConfigError(location, child_path, f"expected a mapping, got {item!r:.60}")
                merged = item | merged
        return merged | explicit

    def check_commas(self, nodes: list[yaml.Node], key_path: KeyPath) -> None:
        """Reject a formula or a number that a comma has split into several `nodes`."""
        for node in nodes:
            text = _get_unquoted_text(node)
            if text.count("(") > text.count(")") and node is not nodes[-1]:
                message = f"YAML ends {text!r} at the comma; {_QUOTE_HINT}"
                raise ConfigError(self.format_location(node.start_mark), key_path, message)
        pairs = list(itertools.pairwise(nodes))
        unspaced = [(a, b) for a, b in pairs if b.start_mark.index == a.end_mark.index + 1]
        # [100,200] is two numbers, but in [1,500, 2,500] only the spaced comma separates items.
        pattern = r"\d+,0\d+" if len(unspaced) == len(pairs) else r"\d+,0\d+|\d{1,3},\d{3}|0,\d+"
        for left, right in unspaced:
            text = f"{_get_unquoted_text(left)},{_get_unquoted_text(right)}"
            if re.fullmatch(pattern, text):
                message = f"YAML reads {text} as two numbers; {_NUMBER_HINT}"
                raise ConfigError(self.format_location(left.start_mark), key_path, message)
