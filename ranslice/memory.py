"""Refusing work that cannot fit in memory, before it has begun."""

import psutil

from ranslice.errors import InputError


def memory_limit_bytes() -> int:
    """The machine's memory, or what is left under this process's own limit if that is less."""
    limit = psutil.virtual_memory().total
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        allowed = process.rlimit(psutil.RLIMIT_AS)[0]
        if allowed != psutil.RLIM_INFINITY:
            limit = min(limit, allowed - process.memory_info().vms)
    return int(limit)


def require_memory(needed_bytes: float, what: str, remedy: str) -> None:
    """Raise an `InputError` with both figures if `what` needs more than there is."""
    if needed_bytes > (limit := memory_limit_bytes()):
        raise InputError(
            f"{what} would need {needed_bytes / 1e9:,.1f} GB of memory and there is "
            f"{limit / 1e9:,.1f} GB; {remedy}"
        )
