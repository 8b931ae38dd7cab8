"""Users' regular expressions. They run on RE2, which takes linear time whatever the pattern."""

from functools import lru_cache
from typing import Any

import re2

from decimal_web.text import shorten


@lru_cache(maxsize=512)
def compiled(pattern: str, case_sensitive: bool = True) -> Any:
    """Raises a ValueError that names the fault."""
    options = re2.Options()
    options.log_errors, options.never_capture, options.case_sensitive = False, True, case_sensitive
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(
            f"The pattern “{shorten(pattern, 80)}” is not valid ({cause}). RE2 has no look-around or backreferences."
        ) from None
