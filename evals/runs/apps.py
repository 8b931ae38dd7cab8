from importlib import import_module

from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "evals.runs"

    def ready(self) -> None:
        import_module("evals.runs.tasks")  # Every process that stores traces or scores must have its receivers.
