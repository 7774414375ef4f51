"""Whole studies: folders, blocks, clusters, measurements and exports."""
