"""The ``celltranspose`` command."""
