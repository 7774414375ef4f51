"""Images, axes, calibration, intensity, labels, shots and settings: what every layer shares."""
