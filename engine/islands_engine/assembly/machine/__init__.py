"""The machine: its instructions, their listings, and running them."""
