"""The `decimal-web` command: our commands, spelled with hyphens, and Django's own behind them."""

import gc
import os
import sys
from difflib import get_close_matches
from importlib.metadata import PackageNotFoundError, version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

from decimal_web.prepare import make_data_dir

OUR_PACKAGES = ("decimal_web", "traces", "evals")
INTRODUCTION = """\
usage: decimal-web COMMAND [OPTIONS]

Decimal Web scores LLM agents' traces, and shows which agents fail, why, and what goes unchecked.
Begin with `decimal-web serve`. `decimal-web COMMAND --help` gives a command's options and an example.

commands:"""


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "decimal_web.settings"
    gc.set_threshold(50_000)  # Imports and batches make objects by the thousand, and few of them form cycles.
    name, *arguments = sys.argv[1:] or ["--help"]
    if name == "help" and arguments:
        name, arguments = arguments[0], ["--help"]
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    if name in ("-h", "--help", "help"):
        print(_overview())
    elif name == "--version":
        try:
            print(version("decimal-web"))
        except PackageNotFoundError:
            sys.exit("Error: This checkout is not installed, so it has no version. `make run` installs it.")
    elif name.replace("-", "_") in get_commands():
        if name.replace("_", "-") not in _our_commands():  # Django's own, such as `migrate`, expect the folder.
            make_data_dir()
        execute_from_command_line(["decimal-web", name.replace("-", "_"), *arguments])
    else:
        guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, _our_commands(), n=1))
        sys.exit(f"Error: There is no command {name}.{guess} `decimal-web --help` lists them.")


def _our_commands() -> dict[str, str]:
    """Each command's app, by the name that users type."""
    return {name.replace("_", "-"): app for name, app in get_commands().items() if app.startswith(OUR_PACKAGES)}


def _overview() -> str:
    lines = [INTRODUCTION]
    for name, app in sorted(_our_commands().items()):
        summary = load_command_class(app, name.replace("-", "_")).help.partition(". ")[0].rstrip(".")
        lines.append(f"  {name:<14}{summary}")
    return "\n".join(lines)
