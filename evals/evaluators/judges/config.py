"""Which provider judges, from the server's settings."""

import hashlib
import os
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings

from decimal_web.errors import Conflict
from evals.evaluators.outcomes import NO_JUDGE

# Each provider's own address, and its usual variable for a key.
PROVIDERS = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
}
BAD_MODEL = "DECIMAL_JUDGE_MODEL must be openai:NAME or anthropic:NAME."


class JudgeConfig(NamedTuple):
    provider: str
    model: str
    base_url: str
    api_key: str

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]

    @property
    def host(self) -> str:
        """Safe to show: an address may hold a password."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    def model_for(self, wanted: str) -> str:
        return wanted.removeprefix(f"{self.provider}:") or self.model


def judge_config() -> JudgeConfig | None:
    """None when judging is off, or the setting names no provider."""
    provider, _, model = settings.JUDGE_MODEL.partition(":")
    if provider not in PROVIDERS or not model:
        return None
    own_url, key_variable = PROVIDERS[provider]
    base_url = settings.JUDGE_BASE_URL.rstrip("/") or own_url
    # A key that was issued for the provider must not go to somebody else's server.
    usual_key = os.environ.get(key_variable, "") if base_url == own_url else ""
    return JudgeConfig(provider, model, base_url, (settings.JUDGE_API_KEY or usual_key).strip())


def require_judge() -> JudgeConfig:
    config = judge_config()
    if config is None:
        raise Conflict(BAD_MODEL if settings.JUDGE_MODEL else NO_JUDGE.reason)
    return config
