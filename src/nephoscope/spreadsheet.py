"""Keeping users' text from running as a spreadsheet formula."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


def as_path_text(cell: str) -> str:
    """The same for a path, which still opens afterwards."""
    return f"./{cell}" if cell.startswith(_FORMULA_STARTS) else cell
