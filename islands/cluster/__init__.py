"""Where islands run. The only package that imports Ray."""
