"""Losses, augmentation, synthetic images and the training loop."""
