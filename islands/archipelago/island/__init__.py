"""One island: its generational loop, its members, and the rules that admit them."""
