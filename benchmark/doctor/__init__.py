"""`vigen doctor`: check the install."""
