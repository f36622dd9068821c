"""From files to typed rows, each with the reason why it cannot be used, or none.

`reader` takes the steps: `files`, `first_rows` and `delimited`, `columns`, `notation`,
`raw_columns`, and `convert` with `cells` and `times`. `raw_columns` gets its cells from
`spark_scan` or `arrow_scan`, which are all that differs between engines.
"""
