"""The training weather, which drifts."""

import math

from vigen.difficulty_presets.schema import Weather

# A storm's strength moves to and fro between the first two. It starts on its way up.
_CALMEST = -250
_FIERCEST = 100
_AT_FIRST = -50
_STORM_PER_TICK = 0.13


def training_weather(tick: int) -> Weather:
    """Return RL-ViGen's weather, `tick` ticks after its environment was made."""
    span = _FIERCEST - _CALMEST
    travelled = (_AT_FIRST - _CALMEST + _STORM_PER_TICK * tick) % (2 * span)
    storm = _CALMEST + min(travelled, 2 * span - travelled)
    cloudiness = min(max(storm + 40, 0), 60)
    return Weather(
        cloudiness=cloudiness,
        precipitation=min(max(storm, 0), 80),
        wind_intensity=5 if cloudiness <= 20 else 40,
        sun_altitude_angle=60 + 30 * math.cos(0.0008 * tick),
        sun_azimuth_angle=0.025 * tick % 360,
    )
