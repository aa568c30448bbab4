"""Raise, and do not hang, in a process that was forked while another thread was loading svmopt.

The child has only the thread that forked. A module that another thread was importing stays half
made there, and its lock stays shut, as do those of the libraries that it was importing in turn.
"""

import os
import sys
from types import ModuleType
from typing import Any, NoReturn

from svmopt.base.errors import SvmoptError


def refuse_forked(activity: str) -> NoReturn:
    """Say that this process would wait for ever for a thread that it does not have."""
    raise SvmoptError(
        f"this process was forked while another thread was {activity}, which can never end here; "
        'start it with the "spawn" or "forkserver" method, as in '
        'multiprocessing.get_context("spawn"), or fork before starting threads'
    )


class _HalfMade(ModuleType):
    """Stands in for a module whose import was cut off."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # for tools that look over all modules
            raise AttributeError(name)
        refuse_forked(f"importing {self.__name__}")


class _NoMoreModules:
    """Refuses svmopt's remaining modules, as any may need a library that is half made."""

    @staticmethod
    def find_spec(name: str, *_: Any) -> None:
        if name.startswith("svmopt."):
            refuse_forked("importing svmopt")


def _is_half_made(name: str) -> bool:
    """Tell by the module's package, which gets it as an attribute only when the import ends."""
    package, _, child = name.rpartition(".")
    is_imported = getattr(sys.modules[name], "__spec__", None) is not None  # unlike an old name
    return is_imported and package in sys.modules and child not in vars(sys.modules[package])


def _fence_off_imports() -> None:
    cut_off = [name for name in sys.modules if name.startswith("svmopt.") and _is_half_made(name)]
    if cut_off:
        sys.modules.update({name: _HalfMade(name) for name in cut_off})
        sys.meta_path.insert(0, _NoMoreModules)


def guard_children() -> None:
    """Have each forked child look for such modules. The parent does nothing at a fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_fence_off_imports)
