"""From files, recipes, forms and words to active goals."""
