"""One file for each kind of channel, found by itself and named after the file.

A file has a `LABEL`, says whether its messages are `SIGNED`, and has `payload(message)`, the JSON to post.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

FORMATS: dict[str, ModuleType] = {
    module.name: import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)
}
DEFAULT_FORMAT = "webhook"
