"""A study: its images, kinds of object, masks, shots, models and undo. No Qt here."""
