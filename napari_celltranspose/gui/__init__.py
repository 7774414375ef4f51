"""The napari plugin. No other part of the package imports Qt or napari."""
