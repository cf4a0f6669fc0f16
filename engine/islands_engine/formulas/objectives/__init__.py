"""How a model is judged: on a table under a noise model, or by the user's fitness."""
