"""What is read off masks: measurements."""
