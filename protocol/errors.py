"""Failures that a user can act on."""

_OPEN_ELSEWHERE = (5, 32)  # Windows' "Access is denied" and "used by another process"


class LabError(Exception):
    """A failure with its cause and its remedy, shown to the user without a traceback."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return self.cause + ("\n" if "\n" in self.cause else " ") + self.remedy


def explain(error: BaseException) -> str:
    """Put any failure in words for a user."""
    if isinstance(error, LabError):
        return str(error)
    if isinstance(error, OSError):
        where = f" ({error.filename})" if error.filename else ""
        if getattr(error, "winerror", None) in _OPEN_ELSEWHERE:
            return (
                f"{str(error.strerror).rstrip('.')}{where}. Close any program that has it, or a "
                "file in it, open. Check too that this account may change it."
            )
        return (
            f"{error.strerror or error}{where}. Check that the folder exists, is connected, "
            "has room and may be used by this account."
        )
    return f"Unexpected {type(error).__name__}: {error}. Try again, and report it if it recurs."
