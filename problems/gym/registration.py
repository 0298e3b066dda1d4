"""Finding how an environment is made, in a form that travels to workers, and making it."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hybridneat.plugins.errors import HybridneatError, SettingError, import_extra


def find_spec(env: str, carried: Any) -> Any:
    """Return an id's EnvSpec. A worker may lack the user's registration, and uses the `carried`."""
    registration = import_extra("gymnasium.envs.registration", "gymnasium")
    if ":" in env:  # Gymnasium would import a module, and a stored result must run no code
        raise SettingError(
            f"env = {env!r}: import the module yourself (--plugin), and give the id alone."
        )
    if env not in registration.registry and carried:
        return carried
    try:
        space, name, version = registration.parse_env_id(env)
        version = registration.find_highest_version(space, name) if version is None else version
        spec = registration.spec(registration.get_env_id(space, name, version))
        if isinstance(spec.entry_point, str):
            return replace(spec, entry_point=registration.load_env_creator(spec.entry_point))
    except Exception as error:
        raise _refusal(env, error) from error
    return spec


def make(spec: Any, options: Mapping[str, Any]) -> Any:
    """Return a new environment, without the wrappers that only check how it is used."""
    gymnasium = import_extra("gymnasium", "gymnasium")
    try:
        return gymnasium.make(
            replace(spec, order_enforce=False), disable_env_checker=True, **options
        )
    except HybridneatError:
        raise
    except Exception as error:
        raise _refusal(spec.id, error) from error


def make_another(spec: Any, options: Mapping[str, Any]) -> Any:
    """As `make`, without the warnings about its model that MuJoCo has printed for the first."""
    if (mujoco := sys.modules.get("mujoco")) is None:
        return make(spec, options)
    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        return make(spec, options)
    finally:
        mujoco.set_mju_user_warning(before)


def _refusal(env: str, error: Exception) -> SettingError:
    kind = "" if type(error).__module__.startswith("gymnasium") else f"{type(error).__name__}: "
    hint = ". Install the package that it needs." if isinstance(error, ImportError) else ""
    return SettingError(f"Cannot make env = {env!r}: {kind}{error}{hint}")
