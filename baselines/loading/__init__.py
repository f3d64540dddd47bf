"""Turn files and factories into agents."""
