"""Cells of any type to ids, numbers and lists, as native expressions. What fails is null."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairness.inputs.columns import TAG_SEPARATORS
from fairness.inputs.settings import Input
from fairness.reading.notation import GROUPED_DIGITS

_PADDING = " \t\u00a0\u3000"
_QUOTED = r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'"""  # Python quotes with either mark.
_YES, _NO = ("true", "t", "yes", "y"), ("false", "f", "no", "n")


def literal_pattern(text: str) -> str:
    """A regular expression for just this text, on every engine."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def as_text(cell: Column, dtype: T.DataType, spec: Input) -> Column:
    """Trimmed text; null if blank or marked as missing. A whole number has no decimals."""
    if isinstance(dtype, T.FractionalType):
        whole = cell.try_cast("decimal(38,0)")
        text = F.when(cell == whole, whole.cast("string")).otherwise(cell.cast("string"))
        return F.when(~F.isnan(cell), text)
    text = cell.cast("string")
    if not isinstance(dtype, T.StringType):
        return text
    # Trimming a set of characters is slow, so it is kept for text that may need it.
    is_bare = (F.ascii(text) > 32) & (F.octet_length(text) == F.length(text)) & ~text.endswith(" ")
    trimmed = F.when(is_bare, text).otherwise(F.btrim(text, F.lit(_PADDING)))
    return F.when(~trimmed.isin("", *spec.missing), trimmed)


def as_number(cell: Column, dtype: T.DataType, spec: Input, may_be_large: bool) -> Column:
    if isinstance(dtype, T.DoubleType | T.IntegralType | T.BooleanType):
        return cell.cast("double")
    # A 32-bit 40.73 is 40.7299995 as a double, which is another cell; its text is right.
    text = cell.cast("string")
    if isinstance(dtype, T.StringType):
        if spec.decimal and may_be_large:
            text = F.replace(text, F.lit("," if spec.decimal == "." else "."))
        text = F.replace(F.replace(text, F.lit(","), F.lit(".")), F.lit("−"), F.lit("-"))
    return text.try_cast("double")


def is_doubtful_count(cell: Column) -> Column:
    return (cell.contains(".") | cell.contains(",")) & cell.rlike(GROUPED_DIGITS)


def as_flag(cell: Column, dtype: T.DataType, spec: Input) -> Column:
    """A number, or true, false, yes and no as 1 and 0."""
    number = as_number(cell, dtype, spec, may_be_large=False)
    if not isinstance(dtype, T.StringType):
        return number
    word = F.lower(F.trim(cell))
    return F.when(cell >= "A", F.when(word.isin(*_YES), 1.0).when(word.isin(*_NO), 0.0)).otherwise(
        number
    )


def as_list(cell: Column, dtype: T.DataType, spec: Input, spaced: bool = False) -> Column:
    """From a list column, a list written as JSON or Python writes it, or separated text."""
    if isinstance(dtype, T.ArrayType):
        items = cell.cast("array<string>")
    else:
        text = as_text(cell, dtype, spec)
        spellings = (text, F.regexp_replace(text, _QUOTED, '"$1$2"'))
        parsed = F.coalesce(*(F.from_json(each, "array<string>") for each in spellings))
        written_list = F.when(text.startswith("["), parsed)
        usual = TAG_SEPARATORS + (r"|\s" if spaced else "")
        separator = literal_pattern(spec.tag_separator) if spec.tag_separator else usual
        items = F.coalesce(written_list, F.split(F.btrim(text, F.lit("[]{}")), separator))
    trimmed = F.transform(items, lambda item: F.btrim(item, F.lit(_PADDING + '"')))
    return F.coalesce(F.filter(trimmed, lambda item: item != ""), F.array().cast("array<string>"))
