"""The sample workspace: made-up traffic, stored through the real write path and scored by real checks."""

from evals.dashboard.samples.loading import load_now, start_loading

__all__ = ["load_now", "start_loading"]
