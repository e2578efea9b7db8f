"""A module whose import was put off works as it always does."""

import subprocess
import sys

SCRIPT = """
import sys
from beadlog.cli.deferred_imports import defer_slow_imports
defer_slow_imports()
import click, gettext, inspect, msgspec, platform, textwrap
assert not [name for name in ("gettext", "msgspec.inspect") if sys.modules[name].__spec__]
assert platform.__spec__ is None or sys.platform != "linux"
assert inspect.cleandoc("One line.") == "One line." and "dis" not in sys.modules
assert inspect.cleandoc(" One.\\n    Two.") == "One.\\nTwo."
from inspect import signature
from textwrap import dedent
assert str(signature(lambda a: 0)) == "(a)" and dedent("  a") == "a"
assert inspect.Parameter is sys.modules["inspect"].Parameter and textwrap.fill("a\\nb") == "a b"
assert gettext.ngettext("one", "many", 2) == "many" and platform.python_version()[0] == "3"
assert msgspec.inspect.type_info(int) == msgspec.inspect.IntType()
assert msgspec.json.schema(list[int]) == {"type": "array", "items": {"type": "integer"}}
"""


def test_the_stand_ins_answer_as_the_modules_do():
    assert subprocess.run([sys.executable, "-c", SCRIPT]).returncode == 0
