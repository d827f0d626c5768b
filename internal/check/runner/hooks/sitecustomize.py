"""Attaches Bridle's reporters when pytest or unittest is imported, and runs the sitecustomize that it hides.

Every Python in a check loads this file, so it imports next to nothing and stays valid in Python 2.
"""

import os
import sys

HOOKS = os.path.dirname(os.path.abspath(__file__))


def load(name):
    # type: (str) -> object
    """Import one of the hooks' modules, whatever has become of sys.path."""
    from importlib import util

    if name not in sys.modules:
        spec = util.spec_from_file_location(name, os.path.join(HOOKS, name + ".py"))
        sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


class Attacher(object):
    """An import finder that hands a runner's module to its reporter as soon as it has loaded."""

    def __init__(self):
        # type: () -> None
        self.awaited = {"_pytest.config": "bridle_pytest", "unittest": "bridle_unittest"}

    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> object
        if name not in self.awaited:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is None or not hasattr(spec.loader, "get_data") or not hasattr(spec.loader, "path"):
            return None
        execute = spec.loader.exec_module

        def execute_and_attach(module):
            # type: (object) -> None
            execute(module)
            try:
                load("bridle_report")
                load(self.awaited[name]).attach(module)
            except Exception:
                pass  # A runner that has changed beyond recognition still runs, without results.

        spec.loader.exec_module = execute_and_attach
        return spec


def withdraw_spare_report():
    # type: () -> None
    """Take back the JUnit file that pytest is asked for in case this module is not loaded."""
    request = "--junitxml='%s'" % os.path.join(HOOKS, "reports", "junit.pytest")
    options = os.environ.pop("PYTEST_ADDOPTS", "").replace(request, "").strip()
    if options:
        os.environ["PYTEST_ADDOPTS"] = options


def run_hidden_sitecustomize():
    # type: () -> None
    sys.path[:] = [entry for entry in sys.path if entry != HOOKS]
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        sys.modules["sitecustomize"] = this
    sys.modules["bridle_sitecustomize"] = this


if sys.version_info >= (3, 7) and os.environ.get("BRIDLE_HOOKS") == HOOKS:
    sys.meta_path.insert(0, Attacher())
withdraw_spare_report()
run_hidden_sitecustomize()
