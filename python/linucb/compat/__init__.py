"""Stand-ins for the linear bandits of other libraries. To use one, change the import.

```python
from linucb.compat.coba import LinUCBLearner
from linucb.compat.contextualbandits import LinTS, LinUCB
from linucb.compat.mabwiser import MAB, LearningPolicy, NeighborhoodPolicy
from linucb.compat.river import LinUCBDisjoint
```

Each adapter has its original's signatures, defaults and return shapes. Apart from the differences
that its class lists, it gives the same scores to 1e-9, and the same choices. In every adapter:

- An unsupported option, a NaN, an infinity or a ridge of 0 raises an error that names it. A call
  that raises changes nothing.
- pandas arguments whose indexes disagree are a `ValueError`. So are a DataFrame's renamed or
  reordered columns, until the next `fit`.
- Arithmetic is float64, on at most 8,192 features. `linucb.set_num_threads` sets the threads.
- `coefficients`, which the originals lack, gives what has been learned.
- A policy can be pickled and deep-copied. The original's pickles do not carry over.
- With a seed, a copy, a pickle or a fork continues the random stream. With `None`, each draws its
  own numbers. MABWiser and Coba have a seed by default, so pass `seed=None` if you load one saved
  policy many times.
- The original need not be installed. If it is, the MABWiser and River adapters subclass it, as its
  harness requires.
"""

__all__: list[str] = []
