"""The protocol, the evaluation loop and the command line."""
