"""For old pickles alone: the modules that they name, and where those classes live now.

A field that an old pickle lacks takes its class's default.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

_MOVED = {
    "svmopt.comparison": "svmopt.solving.comparison",
    "svmopt.errors": "svmopt.base.errors",
}


class _Moved(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # tools that look over all modules must not set off an import
            raise AttributeError(name)
        return getattr(importlib.import_module(_MOVED[self.__name__]), name)


def register() -> None:
    """Let pickle import each old name."""
    sys.modules.update({name: _Moved(name) for name in _MOVED})
