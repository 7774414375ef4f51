"""One reader for each file format. Each has ``read_scenes(path)``."""
