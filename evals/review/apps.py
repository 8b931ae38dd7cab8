from importlib import import_module

from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "evals.review"

    def ready(self) -> None:
        import_module("evals.review.tasks")  # Every process that stores annotations must have its receiver.
