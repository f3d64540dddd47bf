"""The Adroit hand's door, hammer and pen, on Gymnasium-Robotics' models.

Start at `simulation.py`. `scenes.py` builds the models, and `goals.py` holds the rewards.
"""
