"""What a kind of program supplies, and how one is found."""
