"""API keys: shown once, and stored as a digest."""

import hashlib
import secrets

from decimal_web.accounts.models import ApiKey, Role

PREFIX = "dai_sk_"


def digest_of(secret: str) -> str:
    """A secret of ours has 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create_key(workspace_id: int, role: Role, name: str) -> str:
    secret = PREFIX + secrets.token_hex(32)
    ApiKey.objects.create(
        workspace_id=workspace_id, name=name, role=role, digest=digest_of(secret), hint=secret[: len(PREFIX) + 4]
    )
    return secret
