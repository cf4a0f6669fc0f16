"""What is done to a candidate: its constants are fitted and trimmed, and it is simplified."""
