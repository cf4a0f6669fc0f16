"""Tables, built-in problems and settings, checked before any work starts."""
