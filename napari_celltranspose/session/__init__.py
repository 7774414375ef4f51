"""Annotation state: shots being edited, undo, saved sessions. No Qt here."""
