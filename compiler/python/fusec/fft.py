"""Fourier transforms. Each raises an error that says how to reach a library that has them."""

from ._linear import left_out as _left_out

_NAMES = (
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
)  # fmt: skip

globals().update({name: _left_out("fft", name, "Fourier transforms") for name in _NAMES})
