"""Visual shifts, written once against MuJoCo's model. None touches what physics reads."""
