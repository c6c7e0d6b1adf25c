"""The search for an equation: edits of its tree, proposed from a linearised fit and settled by tuning."""
