"""The embedded engine's parser, against what Python's `csv` wrote, wherever its blocks end."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs import text_cells
from udfs.text_cells import Table, Text


def parsed(text, width=2, separator=",", escape='"', multiline=True, block=2**20, limit=1000):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_cells, "_BLOCK_CHARACTERS", block)
        table = Table(width, separator, escape, multiline)
        blocks = Text("utf-8", limit).delimited(io.BytesIO(text.encode()), table)
        return [
            row for cells in blocks for row in zip(*(c.to_pylist() for c in cells), strict=True)
        ]


@given(
    st.lists(st.tuples(*[st.text('aé,;"\n ', max_size=5).map(lambda t: f"<{t}>")] * 2)),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(",;¦"),
    st.integers(1, 60),
)
def test_rows_come_back_as_written(rows, quoting, separator, block):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    found = parsed(text.getvalue(), separator=separator, block=block)
    assert found == [(*row, None) for row in rows]


def test_a_row_of_another_width_keeps_its_place_and_its_text():
    assert parsed("a,b\nc\nd,e,f\ng,h") == [
        ("a", "b", None),
        ("c", None, "c"),
        ("d", "e", "d,e,f"),
        ("g", "h", None),
    ]


def test_an_open_quote_ends_with_its_line_unless_cells_may_span_lines():
    assert parsed('"a,b\nc,d\n', multiline=False) == [("a,b", None, '"a,b'), ("c", "d", None)]
    assert parsed('"a,b\nc,d\n') == [("a,b\nc,d", None, '"a,b\nc,d')]


def test_backslashes_escape_quotes_and_nothing_else():
    assert parsed('"say \\"a, b\\"",C:\\dir\n', escape="\\") == [('say "a, b"', "C:\\dir", None)]


@pytest.mark.parametrize("text", ["a," + "b" * 50, 'a,"' + "b\n" * 50])
@pytest.mark.parametrize("block", [5, 1000])
def test_an_endless_cell_is_refused(text, block):
    with pytest.raises(ValueError, match="maximum number of characters"):
        parsed(text, block=block, limit=20)
