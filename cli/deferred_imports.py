"""Puts off modules that click and msgspec import, and everyday commands never use.

They are a sixth of a call. `importlib.util.LazyLoader` cannot do this before Python 3.12, where an
`import` statement is enough to load the module.
"""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType


def defer_slow_imports() -> None:
    if inspect := _defer("inspect"):
        vars(inspect)["cleandoc"] = _cleandoc  # Click calls it on the help of every option.
    if sys.platform == "linux" and (platform := _defer("platform")):
        vars(platform)["system"] = lambda: "Linux"  # All that `uuid` asks of it.
    if gettext := _defer("gettext"):
        for name in ("gettext", "ngettext"):
            vars(gettext)[name] = partial(_call, "gettext", name)
    _defer("textwrap")
    _defer("msgspec.inspect")
    # msgspec does without this one, but takes it if it is installed, and it loads `inspect`.
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        import_module("msgspec")
        del sys.modules["typing_extensions"]


def _defer(name: str) -> ModuleType | None:
    """A stand-in, which imports the module when something is asked of it."""
    if name in sys.modules:
        return None
    stand_in = sys.modules[name] = ModuleType(name)
    vars(stand_in)["__getattr__"] = partial(_attribute, name)
    return stand_in


def _attribute(module: str, name: str) -> object:
    if name == "__path__":  # `from module import ...` asks for it, and none is a package.
        raise AttributeError(name)
    return getattr(_real(module), name)


def _real(name: str) -> ModuleType:
    if name in sys.modules and sys.modules[name].__spec__ is None:
        del sys.modules[name]
    return import_module(name)


def _call(module: str, name: str, *arguments: object) -> object:
    return getattr(_real(module), name)(*arguments)


def _cleandoc(text: str) -> str:
    is_clean = text.isprintable() and text == text.strip()
    return text if is_clean else str(_real("inspect").cleandoc(text))
