"""Finding the best parameters, and how well they are known."""
