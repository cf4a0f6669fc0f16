"""The backend that runs islands as Ray actors."""
