"""Islands, pools and the coordinator: plain classes that know nothing of Ray."""
