"""How the uncertainty of a row's target becomes the row's weight."""

# A row's loss is multiplied by the square of its weight. These powers of an uncertainty make the
# loss that of the error in units of the uncertainty.
SIGMA_POWERS = {"squared": -1.0, "huber": -1.0, "absolute": -0.5}
