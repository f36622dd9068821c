"""R quotes all text and leaves a missing value bare, so `"NA"` is a name and `NA` is none."""

import re
from typing import BinaryIO

_SEARCHED_BYTES = 2**22
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_BARE_WORD = re.compile(r"\b(?!(?:NA|NaN|Inf|TRUE|FALSE)\b)[^\W\d]")
# It starts with its letters, which makes the search a hundred times faster.
_BARE_NA = re.compile(rb"NA(?<![^,;|\s]NA)(?![^,;|\s])")


def has_bare_na(first_lines: str, stream: BinaryIO) -> bool:
    """Whether the file quotes as R does, and has such a value near enough to its start."""
    if not first_lines.startswith('"') or _BARE_WORD.search(_QUOTED.sub("", first_lines)):
        return False
    stream.seek(0)
    return bool(_BARE_NA.search(stream.read(_SEARCHED_BYTES)))
