"""From files to typed rows, each with the reason why it cannot be used, or none.

`reader` takes the steps: `files`, `first_rows` and `delimited`, `columns`, `notation`,
`raw_columns`, and `convert` with `cells` and `times`. Only `raw_columns` uses Spark's readers.
"""
