from stub import base, expected, model  # noqa: F401
