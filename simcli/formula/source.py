"""Parsing of a formula to Python's syntax tree, with errors that give a position in the text."""

import ast
import itertools
import re
from typing import NoReturn

from simcli.errors import InputError

# Above any handwritten formula, and low enough for Python's parser to be fast.
MAX_CHARACTERS = 10_000
MAX_BRACKET_DEPTH = 50
EXCERPT_RADIUS = 30  # characters quoted on each side of an error

# `^` is replaced before parsing, since Python would give it the precedence of XOR.
_REPLACEMENTS = {"^": "**", "−": "-", "–": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">="}
_REPLACEMENTS |= {"²": "**2", "³": "**3", "π": "pi"}
_NUMBER = r"(?<![\w.])(?>(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?)"
# Common syntax errors. Each message is formatted with the match and its groups.
_MESSAGE_BY_PATTERN = {
    r"[&|]|\b(?:and|or|not)\b": "comparisons evaluate to 0 or 1: use a*b, max(a, b) and 1-a "
    "for 'and', 'or' and 'not', and abs(a) for |a|",
    r"\b(?:if|else)\b": "write where(test, a, b) for a conditional",
    r"(?<![<>=!])=(?!=)": "'=' is not allowed; give only the right-hand side, or use '=='",
    r"[^\w\s.,:+\-*/%()\[\]<>=!]": "{0!r} is not allowed in a formula",
    rf"({_NUMBER})\s*([^\W\d]\w*)": "an operator is missing; did you mean {1}*{2}?",
    rf"(?:{_NUMBER}|\))\s*\(|\)\s*\w": "an operator is missing; write * for a product",
}


class Source:
    """A formula's `text`, and its translation to Python syntax."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"a formula of {len(text):,} characters exceeds the limit of {MAX_CHARACTERS:,}"
            )
        self.text = " ".join(text.split())
        tokens = [_REPLACEMENTS.get(character, character) for character in self.text]
        self._python = "".join(tokens)
        # For each character of `_python`, the index in `text` that it came from.
        self._text_indices = [index for index, token in enumerate(tokens) for _ in token]

    def parse_expression(self) -> ast.expr:
        """Return the syntax tree, which Python never executes."""
        if not self.text:
            raise InputError("the formula is empty")
        self._check_brackets()
        for pattern, message in _MESSAGE_BY_PATTERN.items():
            if match := re.search(pattern, self._python):
                self._raise_at(match.start(), message.format(match[0], *match.groups()))
        try:
            return ast.parse(self._python, mode="eval").body
        except SyntaxError as error:
            index = (error.offset or len(self._python)) - 1
            self._raise_at(index, "invalid syntax; is an operator or a value missing?")

    def raise_error(self, node: ast.expr, message: str) -> NoReturn:
        """Raise an `InputError` at `node`, whose `col_offset` counts UTF-8 bytes."""
        self._raise_at(len(self._python.encode()[: node.col_offset].decode()), message)

    def _check_brackets(self) -> None:
        increments = ((character in "([") - (character in ")]") for character in self._python)
        depths = [0, *itertools.accumulate(increments)]
        if -1 in depths:
            self._raise_at(depths.index(-1) - 1, "unmatched closing bracket")
        if max(depths) > MAX_BRACKET_DEPTH:
            message = f"bracket nesting exceeds the limit of {MAX_BRACKET_DEPTH}"
            self._raise_at(depths.index(MAX_BRACKET_DEPTH + 1) - 1, message)
        if depths[-1]:
            self._raise_at(len(depths) - 1 - depths[::-1].index(0), "this bracket is never closed")

    def _raise_at(self, python_index: int, message: str) -> NoReturn:
        index = self._text_indices[min(python_index, len(self._text_indices) - 1)]
        excerpt = self.text[max(index - EXCERPT_RADIUS, 0) : index + EXCERPT_RADIUS]
        if index > EXCERPT_RADIUS:
            excerpt = f"…{excerpt}"
        if index + EXCERPT_RADIUS < len(self.text):
            excerpt += "…"
        raise InputError(f"in {excerpt!r}, at character {index + 1}: {message}")
