"""Input as users hold it, turned into what the core takes: NumPy arrays, numbers and labels.

No other part of the package knows pandas, Arrow, polars, torch or SciPy. A call reads each argument
that may carry labels into an `Input`, and then gets their values from `align`.
"""

from .agreement import are_unnamed, first_conflict
from .alignment import align, require_agreement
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
from .columns import Names, checked_columns, column_labels, column_names, crossed_names
from .errors import counted, place, wrong_shape, wrong_type
from .filters import Lists, Naming, read_filters
from .indexes import Labelled, arm_index_of, index_labels, index_of, joined_index, new_index
from .libraries import (
    is_index,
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
from .sequences import count_or_labels, integers, items, label_array, labels, row_numbers
from .values import flag, integer, is_scalar, label, number, one_of, seed
