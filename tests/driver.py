"""Drives the panel in a real napari window with Qt mouse and key events."""

import time

import numpy as np
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QWidget
from scipy import ndimage

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton

CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


class Driver:
    def __init__(self, viewer):
        self.viewer = viewer
        self.open_panel()
        self.window = self.dock.window()
        self.window.resize(1366, 768)
        self.canvas = next(
            w
            for w in self.window.findChildren(QWidget)
            if type(w).__name__ == "CanvasBackendDesktop"
        )
        self.settle()

    def open_panel(self):
        self.dock, self.panel = self.viewer.window.add_plugin_dock_widget("napari-celltranspose")
        self.context = self.panel.context

    def restart(self):
        """Close the panel and every layer, and open the panel again."""
        self.viewer.window.remove_dock_widget(self.dock)
        self.viewer.layers.clear()
        self.settle()
        self.open_panel()
        self.settle()

    @property
    def masks(self):
        return self.context.masks

    @property
    def layer(self):
        """That of the masks."""
        return self.panel.canvas.labels.layer

    def labels(self):
        """The project's masks, which the layer must show."""
        labels = self.masks.labels[:]
        assert np.array_equal(self.layer.data, labels)
        return labels

    def cell(self, point):
        labels = self.labels()
        return (labels == labels[tuple(point)]) & (labels > 0)

    def marked_as_own(self):
        layer = self.panel.canvas.marks.layer
        red, green, blue, _ = np.moveaxis(layer.colormap.map(layer.data), -1, 0)
        is_own = green > np.maximum(red, blue)
        return ndimage.binary_fill_holes(is_own) if is_own.ndim == 2 else is_own

    def table(self):
        self.press(self.panel.review_step.results)
        return self.panel.results.table.model.table

    def show(self, image, name="cells", **options):
        layer = self.viewer.add_image(image, name=name, **options)
        self.settle()
        self.viewer.reset_view()
        return layer

    def segment(self):
        self.press(self.panel.segment_step.segment)

    def adapt_in(self, steps):
        objects = self.context.objects
        objects.change(adapting=objects.record.adapting.changed(steps=steps))

    def rest(self):
        """Wait until live learning has nothing more to do."""
        self.settle()
        self.wait(lambda: self.panel.live.is_idle)
        self.settle()

    def choose(self, button, text):
        """Trigger the entry of a button's menu that starts so."""
        button.fill()
        next(item for item in button.menu().actions() if item.text().startswith(text)).trigger()
        self.settle()

    def type(self, field, text):
        field.selectAll()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.settle()

    def click_row(self, view, row):
        index = view.model().index(row, 0)
        view.scrollTo(index)
        QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(index).center())
        self.settle()

    @property
    def message(self):
        return self.panel.status.message.text()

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
        for _ in range(2):  # one job's end may start another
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

    def screen_in_3d(self, point):
        """Where a voxel is on the canvas while the 3-D view looks along z."""
        camera = self.viewer.scene.camera
        _, y, x = (
            self.context.source.layer.data_to_world(point) - np.array(camera.center)
        ) * camera.zoom
        return QPointF(x + self.canvas.width() / 2, y + self.canvas.height() / 2)

    def drag(self, points, shift=False, settle=True):
        keys = Qt.KeyboardModifier.ShiftModifier if shift else Qt.KeyboardModifier.NoModifier
        place = self.screen_in_3d if self.viewer.dims.ndisplay == 3 else self.screen
        first, *rest = spots = [place(point) for point in points]
        events = [
            (QEvent.Type.MouseButtonPress, first, LEFT, LEFT),
            *((QEvent.Type.MouseMove, spot, NO_BUTTON, LEFT) for spot in rest),
            (QEvent.Type.MouseButtonRelease, spots[-1], LEFT, NO_BUTTON),
        ]
        for kind, spot, button, held in events:
            self.mouse(kind, spot, button, held, keys)
            self.pause(0.02)  # napari drops moves that come faster
        if settle:
            self.settle()

    def mouse(self, kind, spot, button, held, keys=Qt.KeyboardModifier.NoModifier):
        event = QMouseEvent(kind, spot, self.canvas.mapToGlobal(spot), button, held, keys)
        QApplication.sendEvent(self.canvas, event)

    def click(self, point):
        self.drag([point])

    def press(self, button, settle=True):
        assert button.isEnabled(), button.toolTip()
        QTest.mouseClick(button, LEFT)
        if settle:
            self.settle()

    def key(self, name, modifier=Qt.KeyboardModifier.NoModifier, widget=None):
        QTest.keyClick(widget or self.canvas, getattr(Qt.Key, f"Key_{name}"), modifier)
        self.settle()

    def use(self, tool):
        if self.panel.gestures.tool != tool:
            self.press(self.panel.toolbar.tools[tool])

    def screenshot(self):
        self.pause(0.1)
        return self.viewer.screenshot(canvas_only=False, flash=False)[..., :3]


def loop(centre, radius, count=14):
    angles = np.linspace(0, 2 * np.pi, count)
    return np.array(centre) + radius * np.stack([np.sin(angles), np.cos(angles)], axis=1)
