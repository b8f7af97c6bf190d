"""Sorts and searches."""

__all__: list[str] = []
