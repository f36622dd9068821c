"""Cells of any type to ids, numbers and lists, as native expressions. What fails is null."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairness.ingest.inputs.columns import TAG_SEPARATORS
from fairness.ingest.inputs.settings import Input
from fairness.ingest.reading.spreadsheet_errors import ERROR_VALUE
from fairness.runtime.names import HEX_ID, WITH_EXPONENT

GROUPED_DIGITS = r"^[1-9]\d{0,2}(?:[.,]\d{3})+$"
# A double holds 15 digits for certain, and a spreadsheet writes 6 of them.
ROUNDED = r"^-?(?:\d[.,]\d+(?:[Ee]\+\d\d|E1[6-9]|E[2-9]\d)|(?:\d{17,}|9\d{15})[.,]0)$"

_WHOLE_FLOAT = rf"^-?(?:\d+[.,]00?|{WITH_EXPONENT})$"
_GROUP_MARK = "[ \u00a0\u202f\u2009'’]"
_SPACED_DIGITS = rf"^[-−]?\d{{1,3}}(?:{_GROUP_MARK}\d{{3}})*(?:[.,]\d+)?{_GROUP_MARK}*$"
_PADDING = " \t\u00a0\u3000"
_QUOTED = r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'"""  # Python quotes with either mark.
_NO_FIGURE = r"^(?:[-–.:*]+|\(?[A-Za-z]\)?|\[[a-z]\]|NA|None|nan)$"
_NOT_AVAILABLE = ("n/a", "<NA>", "(not set)", "(not provided)", "(null)", "(blank)", "(empty)")
_YES, _NO = ("true", "t", "yes", "y"), ("false", "f", "no", "n")


def literal_pattern(text: str) -> str:
    """A regular expression for just this text, on every engine."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def as_text(cell: Column, dtype: T.DataType, spec: Input) -> Column:
    """Trimmed text; null if blank or marked as missing. A whole number has no decimals."""
    if isinstance(dtype, T.FractionalType):
        whole = cell.try_cast("decimal(38,0)")
        text = F.when(cell % 1 == 0, whole.cast("string")).otherwise(cell.cast("string"))
        return F.when(~F.isnan(cell), text)
    text = cell.cast("string")
    return unless_missing(trimmed(text), spec) if isinstance(dtype, T.StringType) else text


def trimmed(text: Column) -> Column:
    """Trimming a set of characters is slow, so it is kept for text that may need it."""
    is_bare = (F.ascii(text) > 32) & (F.octet_length(text) == F.length(text)) & ~text.endswith(" ")
    return F.when(is_bare, text).otherwise(F.btrim(text, F.lit(_PADDING)))


def unless_missing(text: Column, spec: Input) -> Column:
    return F.when(~is_missing(text, spec), text)


def is_missing(text: Column, spec: Input, *others: str) -> Column:
    """With `N/A` go other tools' words for it, and with `#N/A` a spreadsheet's other errors."""
    is_listed = text.isin("", *others, *spec.missing, *_NOT_AVAILABLE * ("N/A" in spec.missing))
    if "#N/A" not in spec.missing:
        return is_listed
    may_be_error = text.startswith("#") | text.startswith("Err:")
    return F.when(may_be_error, is_listed | text.rlike(ERROR_VALUE)).otherwise(is_listed)


def as_id(text: Column) -> Column:
    """A whole number that was written as a float is that number, unless it was `is_rounded`."""
    whole = F.replace(text, F.lit(","), F.lit(".")).try_cast("double").try_cast("long")
    digits = F.when(text.rlike("[Ee]"), whole.cast("string")).otherwise(
        F.regexp_replace(text, "[.,]0+$", "")
    )
    is_float = F.when(
        _has_mark(text) | text.contains("+"), text.rlike(_WHOLE_FLOAT) & ~text.rlike(ROUNDED)
    )
    return F.when(is_float, digits).otherwise(text)


def in_one_case(text: Column) -> Column:
    """What `names.as_read` gives. Short ids are spared the regular expression."""
    is_hex = F.when(F.octet_length(text) >= 24, text.rlike(HEX_ID))
    return F.when(is_hex, F.lower(text)).otherwise(text)


def is_rounded(text: Column) -> Column:
    return F.when(_has_mark(text), text.rlike(ROUNDED))


def is_too_long_for(cell: Column, dtype: T.DataType) -> Column | None:
    """Whether a float's type cannot hold every whole number of its size."""
    bits = {"float": 24, "double": 53}.get(dtype.typeName())
    return None if bits is None else ~F.isnan(cell) & (F.abs(cell) > 2.0**bits)


def _has_mark(text: Column) -> Column:
    """It spares most cells a regular expression."""
    return text.contains(".") | text.contains(",")


def as_number(cell: Column, dtype: T.DataType, spec: Input, may_be_large: bool) -> Column:
    if isinstance(dtype, T.DoubleType | T.IntegralType | T.BooleanType):
        return cell.cast("double")
    # A 32-bit 40.73 is 40.7299995 as a double, which is another cell; its text is right.
    text = cell.cast("string")
    if not isinstance(dtype, T.StringType):
        return text.try_cast("double")
    if spec.decimal and may_be_large:
        text = F.replace(text, F.lit("," if spec.decimal == "." else "."))
    text = F.replace(F.replace(text, F.lit(","), F.lit(".")), F.lit("−"), F.lit("-"))
    number = text.try_cast("double")
    if not may_be_large:
        return number
    unspaced = F.when(text.rlike(_SPACED_DIGITS), F.regexp_replace(text, _GROUP_MARK, ""))
    return F.when(number.isNotNull(), number).otherwise(unspaced.try_cast("double"))


def is_doubtful_count(cell: Column) -> Column:
    return _has_mark(cell) & cell.rlike(GROUPED_DIGITS)


def as_tabulated(text: Column, spec: Input, is_whole: Column) -> Column:
    """A number as statistics offices print it: perhaps a mark for none, or a bound as 250,000+."""
    bound = F.regexp_replace(text, r"\D", "").try_cast("double")
    is_bound = text.rlike(r"^\d{1,3}(?:[., ]?\d{3})*[-+]$")
    number = F.nanvl(as_number(text, T.StringType(), spec, True), F.lit(None).cast("double"))
    is_doubtful = F.coalesce(is_doubtful_count(text), F.lit(False)) & is_whole
    value = F.when(is_bound, bound).when(~is_doubtful & (F.abs(number) < 1e300), number)
    return F.struct(
        value.alias("value"), (value.isNull() & ~text.rlike(_NO_FIGURE)).alias("is_bad")
    )


def as_flag(
    cell: Column,
    dtype: T.DataType,
    spec: Input,
    yes: tuple[str, ...],
    no: tuple[str, ...],
    may_be_large: bool,
) -> Column:
    """A number, or true, false, yes and no as 1 and 0."""
    number = as_number(cell, dtype, spec, may_be_large)
    if not isinstance(dtype, T.StringType):
        return number
    word = F.lower(F.trim(cell))
    said = F.when(word.isin(*_YES, *yes), 1.0).when(word.isin(*_NO, *no), 0.0)
    return F.when(cell >= "A", said).otherwise(number)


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
    bare = F.transform(items, lambda item: F.btrim(item, F.lit(_PADDING + '"')))
    return F.coalesce(F.filter(bare, lambda item: item != ""), F.array().cast("array<string>"))
