"""Drives the panel in a real napari window with Qt mouse and key events."""

import time

import numpy as np
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QWidget

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


class Driver:
    def __init__(self, viewer):
        self.viewer = viewer
        self.dock, self.panel = viewer.window.add_plugin_dock_widget("napari-celltranspose")
        self.window = self.dock.window()
        self.window.resize(1366, 768)
        self.canvas = next(
            w
            for w in self.window.findChildren(QWidget)
            if type(w).__name__ == "CanvasBackendDesktop"
        )
        self.context, self.session = self.panel.context, self.panel.context.session
        self.settle()

    @property
    def message(self):
        return self.panel.message.text()

    def wait(self, condition, timeout=180):
        end = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < end, f"timed out; the panel says {self.message!r}"
            QApplication.processEvents()
            time.sleep(0.003)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def settle(self):
        self.pause(0.05)
        self.wait(lambda: not self.context.jobs.busy)
        self.pause(0.02)

    def screen(self, point):
        """Where a (row, column) of the displayed plane of the image is on the canvas."""
        layer, camera = self.context.source.layer, self.viewer.scene.camera
        shown = list(self.viewer.dims.displayed)
        data = np.array(layer.world_to_data(self.viewer.dims.point))
        data[np.array(shown) - self.viewer.dims.ndim] = point
        world = np.array(layer.data_to_world(data))[np.array(shown) - self.viewer.dims.ndim]
        y, x = (world - camera.center[1:]) * camera.zoom
        return QPointF(x + self.canvas.width() / 2, y + self.canvas.height() / 2)

    def drag(self, points, shift=False, settle=True):
        keys = Qt.KeyboardModifier.ShiftModifier if shift else Qt.KeyboardModifier.NoModifier
        first, *rest = spots = [self.screen(point) for point in points]
        events = [
            (QEvent.Type.MouseButtonPress, first, LEFT, LEFT),
            *((QEvent.Type.MouseMove, spot, NO_BUTTON, LEFT) for spot in rest),
            (QEvent.Type.MouseButtonRelease, spots[-1], LEFT, NO_BUTTON),
        ]
        for kind, spot, button, held in events:
            QApplication.sendEvent(
                self.canvas,
                QMouseEvent(kind, spot, self.canvas.mapToGlobal(spot), button, held, keys),
            )
            self.pause(0.02)  # napari drops moves that come faster
        if settle:
            self.settle()

    def click(self, point):
        self.drag([point])

    def press(self, button, settle=True):
        assert button.isEnabled(), button.toolTip()
        QTest.mouseClick(button, LEFT)
        if settle:
            self.settle()

    def key(self, letter, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self.canvas, getattr(Qt.Key, f"Key_{letter}"), modifier)
        self.settle()

    def use(self, tool):
        if self.panel.pick_step.gestures.tool != tool:
            self.press(self.panel.pick_step.tools[tool])

    def screenshot(self):
        self.pause(0.1)
        return self.viewer.screenshot(canvas_only=False, flash=False)[..., :3]


def loop(centre, radius, count=14):
    angles = np.linspace(0, 2 * np.pi, count)
    return np.array(centre) + radius * np.stack([np.sin(angles), np.cos(angles)], axis=1)
