"""Between a neat-python config's names for functions, and the registry's.

Arrays of genes hold codes of registered names, whereas each config has names of its own. So a
function that came through `add_activation` is registered as NAME@MODULE, numbered if another has
that already. No config ever sees another's.
"""

from collections.abc import Collection
from functools import cache
from itertools import count

from neat.activations import ActivationFunctionSet

from hybridneat.encodings.cppn.layout import function_code, function_name
from hybridneat.plugins import functions
from hybridneat.plugins.functions import Function
from hybridneat.plugins.registry import register

_STOCK = ActivationFunctionSet().functions
_OF_A_CONFIG = "@"


def neat_name(name: str) -> str:
    """Return what a neat-python config calls a registered function."""
    if _OF_A_CONFIG in name:
        return name.partition(_OF_A_CONFIG)[0]
    function = register.function.get(name)
    for stock_name, stock_function in _STOCK.items():
        if function is stock_function:
            return stock_name
    return function.__name__ if name in _STOCK else name


@cache
def activation_of(code: int) -> str:
    return neat_name(function_name(code))


@cache
def code_of(activation: str, function: Function) -> int:
    """Return the code of what a config calls `activation`, registering a user's own."""
    known = register.function.working()
    for name, candidate in known.items():
        if candidate is function and neat_name(name) == activation:
            return function_code(name)
    first = f"{activation}{_OF_A_CONFIG}{function.__module__}"
    name = next(n for n in (f"{first}#{i}" if i > 1 else first for i in count(1)) if n not in known)
    register.function(name)(function)
    return function_code(name)


@cache
def usual_functions() -> dict[str, Function]:
    """Return neat-python's functions and ours, by the names that every config of ours has."""
    named = register.function.working().items()
    ours = {neat_name(n): f for n, f in named if getattr(f, "__module__", "") == functions.__name__}
    return _STOCK | ours


def offer(definitions: ActivationFunctionSet, wanted: Collection[str]) -> None:
    """Give a config our functions, and those registered ones that it names."""
    plugins = {
        neat_name(n): f for n, f in register.function.working().items() if _OF_A_CONFIG not in n
    }
    for name, function in plugins.items():
        if name in usual_functions() or name in wanted:
            definitions.functions.setdefault(name, function)
