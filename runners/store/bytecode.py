"""Reading a function's bytecode: what it does, and which outside values it reads.

Bytecode is what really runs. Source may be missing, as at a prompt, or edited since it was loaded.
"""

import dis
import re
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple, cast

_PADDING = {"NOP", "EXTENDED_ARG", "RESUME", "NOT_TAKEN"}  # these come and go with the layout
_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF"}
_ON_LOCALS = re.compile(r"(_?(LOAD|STORE)_FAST(_BORROW)?)+")


class Reference(NamedTuple):
    """A variable from outside the function, and how far into it the code goes at once."""

    variable: str
    path: tuple[tuple[str, Any], ...]  # each step is (".", name) or ("[]", constant)


class Reading(NamedTuple):
    """What is known of a code object, and of those inside it."""

    operations: str  # without comments, docstrings, layout, or the names of local variables
    references: tuple[Reference, ...]
    names: frozenset[str]  # of every attribute and global that it mentions
    texts: tuple[str, ...]  # its string constants
    imports: tuple[str, ...]


def _constant(value: Any) -> str:
    if isinstance(value, CodeType):
        return read(value).operations
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


def _single(one: dis.Instruction) -> list[str]:
    """Return what it does to local variables. Two such steps are fused if they share a line."""
    steps, arg = re.findall(r"(?:LOAD|STORE)_FAST", one.opname), one.arg or 0
    places = divmod(arg, 16) if len(steps) == 2 else (arg,)
    return [f"{step} {place}" for step, place in zip(steps, places, strict=True)]


def _operations(code: CodeType) -> str:
    listed, lines, place, jumps = list(dis.get_instructions(code)), list[str](), {}, {}
    for one in listed:
        place[one.offset], operand = len(lines), cast(Any, one.arg)
        if one.opname in _PADDING:
            continue
        if _ON_LOCALS.fullmatch(one.opname):
            lines += _single(one)
            continue
        if one.opname == "STORE_NAME" and one.argval == "__firstlineno__":
            lines.pop()  # a class notes where it stands
        if one.opcode in dis.hasconst:
            operand = _constant(code.co_consts[one.arg or 0])
        elif one.opcode in dis.hasname or one.opcode in dis.hasfree:
            operand = one.argval
        elif one.opcode in dis.hasjump:
            operand, jumps[len(lines)] = "", one.argval
        lines.append(f"{one.opname} {operand}")
    for at, offset in jumps.items():
        lines[at] += str(place[offset])
    return "\n".join(lines)


def _references(code: CodeType) -> Iterator[Reference]:
    listed = [one for one in dis.get_instructions(code) if one.opname not in _PADDING]
    for start, one in enumerate(listed):
        if one.opname not in _LOADS:
            continue
        path, at = [], start + 1
        while at + 1 < len(listed):
            step, after = listed[at], listed[at + 1]
            if step.opname == "LOAD_ATTR":
                path.append((".", step.argval))
            elif step.opname == "LOAD_CONST" and after.argrepr == "[]":
                path.append(("[]", step.argval))
                at += 1
            else:
                break
            at += 1
        yield Reference(one.argval, tuple(path))


@lru_cache(maxsize=4096)
def read(code: CodeType) -> Reading:
    """Return what a function's code does and mentions."""
    inner = [read(value) for value in code.co_consts if isinstance(value, CodeType)]
    listed = list(dis.get_instructions(code))
    texts = [one.argval for one in listed if one.opcode in dis.hasconst and type(one.argval) is str]
    imports = [one.argval for one in listed if one.opname == "IMPORT_NAME" and one.argval]
    return Reading(
        _operations(code),
        tuple(dict.fromkeys([*_references(code), *(r for part in inner for r in part.references)])),
        frozenset(code.co_names).union(*(part.names for part in inner)),
        (*texts, *(text for part in inner for text in part.texts)),
        (*imports, *(name for part in inner for name in part.imports)),
    )
