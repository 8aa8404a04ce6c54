# The compiled core takes only what _inputs.py has converted. The facades give its calls types.
from typing import Any

def __getattr__(name: str) -> Any: ...
