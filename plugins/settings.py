"""Typed settings: how a plugin declares them, and how pydantic checks them."""

import dataclasses
import inspect
import typing
from abc import ABCMeta
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, Self, dataclass_transform

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from hybridneat.plugins.errors import SettingError, unknown

REQUIRED = inspect.Parameter.empty
_VALIDATION = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
_per_class: Any = lru_cache(maxsize=512)
Listed = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
"""Annotates a list for which a single value may be given."""


def setting(default: Any, description: str = "", **limits: Any) -> Any:
    """Declare a setting's default, help text and limits (pydantic's `ge`, `gt`, `le`, `lt`)."""
    return Field(default, description=description, **limits)


class Declaration(NamedTuple):
    """One setting of a plugin."""

    name: str
    annotation: Any
    default: Any
    description: str
    validator: TypeAdapter[Any]

    def check(self, value: Any) -> Any:
        """Return `value` as the declared type, or raise SettingError."""
        if isinstance(value, np.generic):
            value = value.item()
        try:
            checked = self.validator.validate_python((value,))[0]
        except ValidationError as error:
            reasons = dict.fromkeys(
                problem["msg"].removeprefix("Value error, ") for problem in error.errors()
            )
            reason = ", or ".join(text[0].lower() + text[1:] for text in reasons)
            raise SettingError(f"{self.name} = {value!r:.80} is not valid: {reason}.") from None
        if isinstance(value, bool) and not isinstance(checked, bool):
            raise SettingError(f"{self.name} = {value!r} is not valid: give a number.")
        return checked


def _declare(name: str, annotation: Any, default: Any) -> Declaration:
    description, plain = "", annotation
    if isinstance(default, FieldInfo):
        description = default.description or ""
        annotation = Annotated[annotation, *default.metadata, None]
        default = REQUIRED if default.is_required() else default.get_default()
    # Inside a tuple type, the configuration is accepted whatever the annotation is.
    validator = TypeAdapter(tuple[annotation], config=_VALIDATION)
    return Declaration(name, plain, default, description, validator)


@_per_class
def _attributes(cls: type[Configurable]) -> dict[str, Declaration]:
    return {
        name: _declare(name, hint, getattr(cls, name, REQUIRED))
        for name, hint in typing.get_type_hints(cls, include_extras=True).items()
        if not (name.startswith("_") or name in cls._reserved)
        and ClassVar not in (hint, typing.get_origin(hint))
    }


@_per_class
def _parameters(cls: type[Configurable]) -> dict[str, Declaration]:
    hints = typing.get_type_hints(cls.__init__, include_extras=True)
    return {
        name: _declare(name, hints.get(name, Any), parameter.default)
        for name, parameter in list(inspect.signature(cls.__init__).parameters.items())[1:]
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        and name not in cls._parts
    }


@_per_class
def _declared(cls: type[Configurable]) -> dict[str, Declaration]:
    parameters = inspect.signature(cls.__init__).parameters.values()
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    return {**(_attributes(cls) if open_ended else {}), **_parameters(cls)}


@_per_class
def _signature(cls: type[Configurable]) -> inspect.Signature:
    """Return the constructor's signature, with the settings that `**settings` stands for."""
    own = list(inspect.signature(cls.__init__).parameters.values())[1:]
    named = {p.name: p for p in own if p.kind is not p.VAR_KEYWORD}
    for name, declared in _declared(cls).items():
        parameter = named.get(name, inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY))
        annotated = typing.get_origin(declared.annotation) is Annotated
        kind = typing.get_args(declared.annotation)[0] if annotated else declared.annotation
        named[name] = parameter.replace(default=declared.default, annotation=kind)
    return inspect.Signature(list(named.values()))


def checked(declared: Mapping[str, Declaration], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a valid value for every declared setting, or raise SettingError."""
    if strange := given.keys() - declared.keys():
        raise unknown("setting", min(strange), declared)
    for name, declaration in declared.items():
        if name not in given and declaration.default is REQUIRED:
            raise SettingError(f"The setting {name!r} has no default: give it a value.")
    return {
        name: declaration.check(given[name]) if name in given else declaration.default
        for name, declaration in declared.items()
    }


class _Constructing(ABCMeta):
    """Surrounds a plugin's `__init__`, which may be the user's own and need not call ours."""

    if not TYPE_CHECKING:  # a type checker would take this for the constructor

        def __call__(cls, *args, **kwargs):
            plugin = super().__call__(*args, **kwargs)
            vars(plugin).update(_arguments=(args, kwargs), _constructed=True)
            plugin.check_settings()
            return plugin

    @property
    def __signature__(cls) -> inspect.Signature:
        return _signature(cls)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
class Configurable(metaclass=_Constructing):
    """A plugin with settings: its annotated class attributes, or the parameters of its `__init__`.

    >>> class Maze(Configurable):
    ...     width: int = setting(9, "Cells along one side.", ge=3)
    >>> Maze(width="11").width
    11
    """

    _parts: ClassVar[frozenset[str]] = frozenset()  # arguments too large to be settings
    _reserved: ClassVar[frozenset[str]] = frozenset()  # annotated attributes that are no settings
    _arguments: tuple[tuple[Any, ...], dict[str, Any]] = (), {}
    _constructed = False

    def __init__(self, **settings: Any) -> None:
        own = _parameters(type(self))
        declared = {
            name: declaration
            for name, declaration in _attributes(type(self)).items()
            if name in settings or not (name in own or name in vars(self))
        }
        vars(self).update(checked(declared, settings))

    def check_settings(self) -> None:
        """Raise SettingError if the settings do not go together. It follows `__init__`."""

    @classmethod
    def declared(cls) -> dict[str, Declaration]:
        """Return the settings that the constructor takes, by name."""
        return _declared(cls)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], **parts: Any) -> Self:
        """Check the settings, then construct. This also covers a plugin's own `__init__`."""
        return cls(**parts, **checked(cls.declared(), settings))

    def _passed(self) -> Mapping[str, Any]:
        args, kwargs = self._arguments
        return inspect.signature(type(self).__init__).bind_partial(self, *args, **kwargs).arguments

    @property
    def settings(self) -> dict[str, Any]:
        """The value of every setting."""
        own = _parameters(type(self))
        passed = self._passed() if own else {}
        return {
            name: passed.get(name, declaration.default) if name in own else getattr(self, name)
            for name, declaration in self.declared().items()
        }

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"{type(self).__name__}({listed})"


def overrides_first(cls: type, method: str, other: str) -> bool:
    """Whether `cls` gets `method` from a more derived class than it gets `other` from."""
    nearest = next(vars(base) for base in cls.__mro__ if {method, other} & vars(base).keys())
    return other not in nearest
