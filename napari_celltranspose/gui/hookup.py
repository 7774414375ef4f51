"""Listening to the viewer's events, mouse and keys, and giving them all back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from napari.utils.key_bindings import coerce_keybinding

from .widgets import Button


class Hookup:
    def __init__(self) -> None:
        self._undo = ExitStack()
        self.is_attached = False

    def listen(self, emitters: Sequence[Any], listener: Callable[..., object]) -> None:
        for emitter in emitters:
            emitter.connect(listener)
            self._undo.callback(emitter.disconnect, listener)

    def add_to(self, callbacks: list[Any], callback: Any) -> None:
        callbacks.append(callback)
        self._undo.callback(callbacks.remove, callback)

    def bind(self, target: Any, buttons: Sequence[Button]) -> None:
        """Make keys press buttons, in a viewer or a layer."""
        for button in buttons:
            for key in button.keys:
                earlier = target.keymap.get(coerce_keybinding(key))
                target.bind_key(key, lambda _, button=button: button.click(), overwrite=True)
                self._undo.callback(_rebind, target.keymap, key, earlier)

    def spare_the_cores(self) -> None:
        """Keep numba, with which napari colours labels, from starting an OpenMP team in this thread.

        That team would stay, and a second team beside it makes the network half as fast.
        """
        import numba

        self._undo.callback(numba.set_num_threads, numba.get_num_threads())
        numba.set_num_threads(1)

    def release(self) -> None:
        self.is_attached = False
        self._undo.close()


def _rebind(keymap: dict[Any, Any], key: str, earlier: Any) -> None:
    keymap.pop(coerce_keybinding(key), None)
    if earlier is not None:
        keymap[coerce_keybinding(key)] = earlier
