"""Indexing by arrays and masks, and scatters."""

__all__: list[str] = []
