"""NumPy's array code, fused into few kernels, on a GPU or on the host.

import fusec as np
"""

import math as _math
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _arguments, _core, _info, _methods
from . import exceptions as exceptions
from . import fd as fd
from . import fft as fft
from . import linalg as linalg
from . import mpi as mpi
from . import random as random
from . import testing as testing
from ._calculus import *
from ._complex import *
from ._control import *
from ._convert import *
from ._core import Array as Array
from ._core import Device as Device
from ._core import DeviceInfo as DeviceInfo
from ._core import Geometry as Geometry
from ._core import MemoryUsage as MemoryUsage
from ._core import Program as Program
from ._core import Spec as Spec
from ._core import Stats as Stats
from ._core import Stream as Stream
from ._core import TimedRegion as TimedRegion
from ._core import Transfer as Transfer
from ._core import Transfers as Transfers
from ._core import current_stream as current_stream
from ._core import default_device as default_device
from ._core import devices as devices
from ._core import gpu_count as gpu_count
from ._core import memory_usage as memory_usage
from ._core import set_default_device as set_default_device
from ._core import set_memory_limit as set_memory_limit
from ._core import stats as stats
from ._core import synchronize as synchronize
from ._core import trim_memory as trim_memory
from ._creation import *
from ._debug import *
from ._dtypes import *
from ._elementwise import *
from ._evaluation import *
from ._exchange import *
from ._explanation import *
from ._files import *
from ._indexing import *
from ._jit import *
from ._joining import *
from ._kernels import *
from ._linear import *
from ._matrices import *
from ._ordering import *
from ._pointwise import *
from ._reductions import *
from ._scans import *
from ._settings import *
from ._ufunc import *
from ._views import *
from .exceptions import Error as Error

__version__ = _core.VERSION
__array_api_version__ = _info.API_VERSIONS[-1]
__array_namespace_info__ = _info.Info

ndarray = Array
e, inf, nan, pi = _math.e, _math.inf, _math.nan, _math.pi
euler_gamma = 0.5772156649015329
newaxis = None

_methods.attach()

# A type checker would take this to mean that every name exists.
if not _TYPE_CHECKING:
    # NumPy has no `eval`, so code that imports everything expects Python's.
    __all__ = [name for name in globals() if name[0] != "_" and name != "eval"]

    def __getattr__(name: str) -> object:
        if name == "torch" and _find_spec("torch"):
            return _import_module(".torch", __name__)
        message = f"fusec does not have {name!r}. {_arguments.WAY_OUT}"
        _arguments.fail(message, exceptions.MissingNameError)
