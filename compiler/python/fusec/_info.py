"""The array API standard's inspection namespace."""

from typing import Any

from . import _core, _dtypes
from ._arguments import DeviceLike
from ._core import Device

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class Info:
    """What `fusec.__array_namespace_info__()` returns. Every device has every dtype."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        return _core.default_device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(_core.devices())

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, _dtypes.dtype]:
        whole = _dtypes.int64
        return {
            "real floating": _dtypes.float64,
            "complex floating": _dtypes.complex128,
            "integral": whole,
            "indexing": whole,
        }

    def dtypes(self, *, device: DeviceLike = None, kind: Any = None) -> dict[str, _dtypes.dtype]:
        """Those that the standard names, which leaves out the 16-bit floats."""
        return {
            each.name: each
            for each in _dtypes.ALL
            if (each.kind, each.itemsize) != ("f", 2)
            and (kind is None or _dtypes.isdtype(each, kind))
        }
