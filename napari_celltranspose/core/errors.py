"""The one exception family that the package raises on purpose."""


class CellTransposeError(Exception):
    """A problem that the user can fix. The message says how."""


class InputError(CellTransposeError, ValueError):
    """An array, point or setting that cannot be used as given."""


class FileError(CellTransposeError, OSError):
    """A file that is missing, damaged, or in the way."""


class Cancelled(CellTransposeError):
    """The caller's ``cancel`` returned true."""
