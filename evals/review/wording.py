"""Figures as they stand in a sentence."""


def whole_percent(share: float) -> str:
    """With a decimal only where rounding would claim all or none."""
    return f"{min(max(share, 0.001), 0.999):.1%}" if 0 < share <= 0.005 or 0.995 <= share < 1 else f"{share:.0%}"
