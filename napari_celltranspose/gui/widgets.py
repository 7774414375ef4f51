"""Small widgets that the steps share."""

from __future__ import annotations

import html
from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np
from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import (
    QComboBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ..core.settings import Settings
from .icons import picture

_DISABLED = "#7d8188"  # between the two themes' backgrounds
_ACCENT = "background: #1a73c8; color: white;"


def tip(text: str) -> str:
    """A tooltip that wraps, and in which a file or layer name stays text."""
    return f"<p>{html.escape(text)}</p>"


class Text(QLabel):
    """A wrapping label that never reads its text as markup."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)


class Note(QScrollArea):
    """Text in a space of so many lines, so that nothing moves when it changes. More scrolls."""

    def __init__(self, lines: int) -> None:
        super().__init__(widgetResizable=True)
        self._lines = lines
        self.label = Text()
        self.setStyleSheet("QScrollArea, QLabel { padding: 0; margin: 0; border: none; }")
        self.label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setWidget(self.label)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(100, self._lines * self.label.fontMetrics().lineSpacing() + 6)

    minimumSizeHint = sizeHint

    def text(self) -> str:
        return str(self.label.text())

    def show_text(self, text: str) -> None:
        self.label.setText(text)


class Button(QPushButton):
    """A button whose tooltip gives its shortcut or, when it is disabled, the reason."""

    def __init__(
        self, text: str, help: str, action: Callable[..., object] | None, *keys: str
    ) -> None:
        super().__init__(text)
        self.keys = keys
        self._help = help + (f" Shortcut: {keys[0]}" if keys else "")
        if action is not None:
            self.clicked.connect(action)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setToolTip(tip(self._help))

    def block(self, *reasons: object) -> None:
        """Disable the button if any reason is given, and say the first."""
        reason = next((reason for reason in reasons if reason), None)
        self.setEnabled(reason is None)
        self.setToolTip(tip(self._help if reason is None else f"{reason} {self._help}"))

    def highlight(self, on: bool) -> None:
        style = f"QPushButton:enabled {{ {_ACCENT} }}" if on else ""
        if style != self.styleSheet():
            self.setStyleSheet(style)


class IconButton(Button):
    """A button that shows the icon of its name, which its tooltip starts with."""

    def __init__(self, name: str, help: str, action: Callable[..., object], *keys: str) -> None:
        super().__init__("", f"{name}: {help}", action, *keys)
        self.setAccessibleName(name)
        self.setIconSize(QSize(20, 20))
        self.setStyleSheet(f"QPushButton {{ padding: 3px 0; }} QPushButton:checked {{ {_ACCENT} }}")

    def colour(self, colour: str) -> None:
        name = self.accessibleName()
        drawn = QIcon(picture(name, colour))
        drawn.addPixmap(picture(name, "white"), state=QIcon.State.On)
        drawn.addPixmap(picture(name, _DISABLED), QIcon.Mode.Disabled)
        self.setIcon(drawn)


class MenuButton(Button):
    """A button with a menu, which is filled anew each time that it opens."""

    def __init__(self, text: str, help: str, fill: Callable[[MenuButton], object]) -> None:
        super().__init__(text, help, None)
        self._fill = fill
        self.setMenu(QMenu(self))
        self.menu().aboutToShow.connect(self.fill)

    def fill(self) -> None:
        self.menu().clear()
        self._fill(self)

    def add(
        self, text: str, action: Callable[..., object] | None = None, checked: bool | None = None
    ) -> None:
        item = self.menu().addAction(text.replace("&", "&&"))
        item.setCheckable(checked is not None)
        item.setChecked(bool(checked))
        item.setEnabled(action is not None)
        if action is not None:
            item.triggered.connect(action)


class LeavesKeys:
    """For a list or a table, which would otherwise swallow the tools' keys once it is clicked."""

    def keyPressEvent(self, event: Any) -> None:
        event.ignore()


class _NoWheel(QObject):
    def eventFilter(self, watched: QObject, event: Any) -> bool:
        if event.type() != QEvent.Type.Wheel:
            return False
        event.ignore()
        return True


def ignore_wheel(widget: QWidget) -> None:
    """Scrolling the panel must not change the value that happens to pass under the pointer."""
    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    widget.installEventFilter(_NoWheel(widget))


def icon_of(rgb: np.ndarray) -> QIcon:
    height, width, _ = rgb.shape
    image = QImage(rgb.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()
    return QIcon(QPixmap.fromImage(image))


class Choice(QComboBox):
    """A drop-down of objects, which long names cannot widen."""

    def __init__(self, chosen: Callable[[], object]) -> None:
        super().__init__()
        ignore_wheel(self)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.currentIndexChanged.connect(lambda _: chosen())
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._values: list[Any] = []

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self._values else None

    def offer(self, options: Sequence[tuple[str, Any]], chosen: Any) -> None:
        """Replace the options without emitting a signal."""
        self.blockSignals(True)
        self._values = [value for _, value in options]
        if [name for name, _ in options] != [self.itemText(i) for i in range(self.count())]:
            self.clear()
            self.addItems([name for name, _ in options])
        self.setCurrentIndex(
            next((i for i, value in enumerate(self._values) if value == chosen), 0)
        )
        self.blockSignals(False)


def row(*widgets: QWidget | str) -> QWidget:
    """Widgets side by side. A string is a label; the others share the width."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for widget in widgets:
        layout.addWidget(
            QLabel(widget) if isinstance(widget, str) else widget, int(not isinstance(widget, str))
        )
    return holder


def column(holder: QWidget, *widgets: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def heading(text: str) -> QLabel:
    label = QLabel(text)
    label.setStyleSheet("font-weight: bold; margin-top: 3px;")
    return label


class SettingsForm(QWidget):
    """Editors for some fields of a settings class, built from the fields' own metadata."""

    def __init__(
        self,
        kind: type[Settings],
        names: Sequence[str],
        changed: Callable[[str, Any], object],
    ) -> None:
        super().__init__()
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        self.editors: dict[str, Any] = {}
        for name, spec in kind.model_fields.items():
            if name in names:
                editor = self.editors[name] = _editor(spec)
                ignore_wheel(editor.native)
                editor.native.setToolTip(tip(spec.description or ""))
                editor.changed.connect(lambda value, name=name: changed(name, value))
                layout.addRow(spec.title, editor.native)

    def show_values(self, settings: Settings) -> None:
        for name, editor in self.editors.items():
            if editor.value != getattr(settings, name):
                with editor.changed.blocked():
                    editor.value = getattr(settings, name)


def _editor(spec: Any) -> Any:
    from magicgui.widgets import create_widget

    default = spec.default
    if choices := get_args(spec.annotation):
        return create_widget(default, widget_type="ComboBox", options={"choices": list(choices)})
    if isinstance(default, bool):
        return create_widget(default, options={"text": ""})
    least, most = spec.metadata
    low, high = least.ge, most.le
    editor = create_widget(default, options={"min": low, "max": high})
    editor.native.setKeyboardTracking(False)
    if isinstance(default, float):
        editor.native.setDecimals(2)
        editor.native.setSingleStep(0.05)
    return editor
