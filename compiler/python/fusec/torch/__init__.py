"""A back end for PyTorch: `torch.compile(model, backend="fusec")`."""

from ._backend import backend
from ._report import GraphReport, Report, Unfused, report

__all__ = ["GraphReport", "Report", "Unfused", "backend", "report"]
