"""Networks that turn an image into flows and a cell score."""
