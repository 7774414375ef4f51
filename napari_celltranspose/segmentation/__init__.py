"""From images to flows and masks: tiles, planes, volumes and clicks."""
