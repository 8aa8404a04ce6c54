"""Input as users hold it, turned into what the core takes: NumPy arrays, numbers and labels.

No other part of the package knows pandas, Arrow, polars, torch or SciPy. A call reads each argument
that may carry labels into an `Input`, and then gets their values from `align`.
"""

from .alignment import align
from .arguments import Input, read_features, read_integers, read_labels, read_mask, read_outcomes
from .arrays import (
    SEQUENCES,
    Array,
    as_array,
    axes_by_ndim,
    dense,
    dense_doubles,
    output,
    reals,
    shaped,
    sliceable_rows,
)
from .columns import Names, are_unnamed, checked_columns, column_labels, column_names, is_reordering
from .errors import place, warn, wrong_shape, wrong_type
from .libraries import (
    index_of,
    is_missing,
    is_series,
    is_sparse,
    is_table,
    library,
    optional,
    scalar,
    scalars,
    to_list,
)
from .sequences import count_or_labels, integers, items, labels
from .values import flag, integer, is_label, label, number, one_of, seed

__all__ = [
    "SEQUENCES",
    "Array",
    "Input",
    "Names",
    "align",
    "are_unnamed",
    "as_array",
    "axes_by_ndim",
    "checked_columns",
    "column_labels",
    "column_names",
    "count_or_labels",
    "dense",
    "dense_doubles",
    "flag",
    "index_of",
    "integer",
    "integers",
    "is_label",
    "is_missing",
    "is_reordering",
    "is_series",
    "is_sparse",
    "is_table",
    "items",
    "label",
    "labels",
    "library",
    "number",
    "one_of",
    "optional",
    "output",
    "place",
    "read_features",
    "read_integers",
    "read_labels",
    "read_mask",
    "read_outcomes",
    "reals",
    "scalar",
    "scalars",
    "seed",
    "shaped",
    "sliceable_rows",
    "to_list",
    "warn",
    "wrong_shape",
    "wrong_type",
]
