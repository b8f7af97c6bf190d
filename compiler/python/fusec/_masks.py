"""The name by which _convert.py tests for selections. They are Arrays, so nothing has this type."""

from typing import NoReturn


class Selection:
    def refuse(self) -> NoReturn:
        raise TypeError("a selection is an Array")
