"""fusec.Error, and its subclasses, each of which is also the exception that NumPy would raise."""

from os import path as _path

# Frames in this folder are not the user's, so errors skip them to find their line.
_PACKAGE_FOLDER = _path.join(_path.dirname(__file__), "")


class Error(Exception):
    """Every failure of fusec's."""


class ArgumentError(Error, ValueError):
    """A bad shape or value, or a use that a guard or a trace forbids."""


class MissingFileError(ArgumentError, FileNotFoundError):
    """A file to read that is not there."""


class DTypeError(Error, TypeError):
    """A bad dtype, or an object of the wrong type."""


class IndexingError(Error, IndexError):
    """A bad subscript."""


class AxisError(Error, ValueError, IndexError):
    """An axis that the array does not have."""


class RangeError(Error, OverflowError):
    """A number that the dtype cannot hold."""


class ExchangeError(Error, BufferError):
    """Memory that cannot be shared with another library in the way that was asked."""


class UnsupportedError(Error, NotImplementedError):
    """An operation that NumPy has and fusec does not."""


class MissingNameError(Error, AttributeError):
    """A name that fusec does not have."""


class DeviceError(Error, RuntimeError):
    """The machine's fault: no driver, no memory, a kernel that failed."""


class InternalError(Error, RuntimeError):
    """fusec's own fault."""


class ComplexWarning(RuntimeWarning):
    """A cast that drops an imaginary part."""
