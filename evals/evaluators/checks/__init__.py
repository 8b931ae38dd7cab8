"""The free checks, one to a file. A new file here is found by itself."""

from importlib import import_module
from pkgutil import iter_modules

from evals.evaluators.checks.base import CHECKS, Check, Graded, NotApplicable, Outcome

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["CHECKS", "Check", "Graded", "NotApplicable", "Outcome"]
