"""What can be trained: the recipe, its presets, and one task for each method."""
