"""Formats that users add, by a call or through a package's entry point."""

from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Generic, TypeVar

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile

T = TypeVar("T")


class AddedFormats(Generic[T]):
    def __init__(self, entry_point_group: str) -> None:
        self.by_name: dict[str, T] = {}
        self._group, self._is_loaded = entry_point_group, False

    def all(self) -> list[T]:
        for entry in () if self._is_loaded else entry_points(group=self._group):
            try:
                entry.load()
            except Exception as error:
                raise LeggedAmpError(
                    f"The motion format '{entry.name}' ({entry.value}) cannot be imported: {error!r}. "
                    "Mend or uninstall its package."
                ) from error
        self._is_loaded = True
        return list(self.by_name.values())


class UsersReader:
    """A user's two functions, with their failures turned into errors that name the file."""

    def __init__(self, name: str, recognises: Callable[[bytes], bool], read: Callable[[Path], Any]) -> None:
        self._name, self._recognises, self._read = name, recognises, read

    def recognises(self, file: MotionFile) -> bool:
        return self._guarded(lambda: bool(self._recognises(file.data)), file.path)

    def read(self, file: MotionFile) -> Fields:
        return Fields(self._guarded(lambda: dict(self._read(file.path)), file.path), file.path)

    def _guarded(self, call: Callable[[], T], path: Path) -> T:
        try:
            return call()
        except LeggedAmpError:
            raise
        except Exception as error:
            raise LeggedAmpError(
                f"{path}: the reader of the format '{self._name}' failed ({error!r}). Check the file, and that reader."
            ) from error
