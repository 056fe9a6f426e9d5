"""Refusing a job that cannot fit, before it starts."""

from pathlib import Path

from warpcluster.data.checks import InputError

_ALWAYS_FITS = 2**27
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def fits(size: float) -> bool:
    return not size > _ALWAYS_FITS or size <= available()


def require(size: float, purpose: str, alternative: str) -> None:
    if not fits(size):
        raise InputError(
            f"{purpose} needs {size / 1e9:,.1f} GB of memory and {available() / 1e9:,.1f} GB is free; {alternative}"
        )


def available() -> int:
    """Bytes that this process can still take, within its container's and its own limits."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    for path in map(Path, _CONTAINER_LIMITS):
        if path.is_file() and (text := path.read_text().strip()).isdigit():
            limits.append(int(text) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(cap - used.vms)
    return max(min(limits), 0)
