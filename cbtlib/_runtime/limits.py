"""Refuse a job that cannot fit in memory before it starts."""

import os

import psutil

#: The share of the machine's memory that one job may plan to use.
SHARE = 0.8


def require_memory(n_bytes: float, what: str, n_jobs: int | None = 1) -> None:
    """Raise ValueError if `what` needs more than the limit.

    The limit is ``CBTLIB_MAX_MEMORY`` gigabytes if that is set, and otherwise 80 % of the
    machine's memory, or of the process's own limit if that is lower.

    Examples
    --------
    >>> from cbtlib._runtime.limits import require_memory
    >>> require_memory(8 * 100 * 34 * 34, "A study of 100 subjects")
    """
    limit, reason = SHARE * psutil.virtual_memory().total, f"{SHARE:.0%} of this machine's memory"
    if hasattr(psutil, "RLIMIT_AS"):  # Linux, where ulimit -v or a job queue may allow less.
        allowed = SHARE * psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
        if 0 < allowed < limit:
            limit, reason = allowed, f"{SHARE:.0%} of what ulimit -v allows"
    if setting := os.environ.get("CBTLIB_MAX_MEMORY"):
        try:
            limit, reason = float(setting) * 1e9, "CBTLIB_MAX_MEMORY"
        except ValueError:
            raise ValueError(
                f"CBTLIB_MAX_MEMORY must be a number of gigabytes, such as 16, not {setting!r}."
            ) from None
    if n_bytes > limit:
        one_at_a_time = "" if n_jobs == 1 else " With --jobs 1, or n_jobs=1, it needs less."
        raise ValueError(
            f"{what} needs about {n_bytes / 1e9:.3g} GB of memory, and the limit is "
            f"{limit / 1e9:.3g} GB ({reason}).{one_at_a_time} Use fewer subjects, regions or "
            "views, or set CBTLIB_MAX_MEMORY to another limit in GB."
        )
