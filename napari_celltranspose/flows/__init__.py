"""Labels to flows and back, in two or three dimensions."""
