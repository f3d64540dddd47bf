"""The car's camera and collision sensor, matched to the ticks that they belong to."""

import queue
from typing import Any

import carla
import numpy as np

from vigen.errors import RunError
from vigen.tasks.carla.placement import blueprint

CAMERA_PLACE = {"x": 1.6, "z": 1.7}  # m from the car's origin
FIELD_OF_VIEW = 60  # degrees


def blueprints(library: Any, image_size: int) -> list[tuple[Any, Any]]:
    """Return the camera's and the collision sensor's blueprints, each with its place on the car."""
    camera = blueprint(library, "sensor.camera.rgb")
    camera.set_attribute("image_size_x", str(image_size))
    camera.set_attribute("image_size_y", str(image_size))
    camera.set_attribute("fov", str(FIELD_OF_VIEW))
    camera.set_attribute("enable_postprocess_effects", "true")
    return [
        (camera, carla.Transform(carla.Location(**CAMERA_PLACE))),
        (blueprint(library, "sensor.other.collision"), carla.Transform()),
    ]


class Sensors:
    """Queues what the two sensors send. A `frame` is the server's own number for a tick."""

    def __init__(self, camera: Any, bumper: Any) -> None:
        self._sensors = camera, bumper
        self._images: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._collisions: queue.SimpleQueue[Any] = queue.SimpleQueue()
        camera.listen(self._images.put)
        bumper.listen(self._collisions.put)

    def image(self, frame: int, seconds: float) -> np.ndarray:
        """Wait for the image of this frame, and never of another: (height, width, RGB)."""
        try:
            image = self._images.get(timeout=seconds)
            while image.frame < frame:
                image = self._images.get(timeout=seconds)
        except queue.Empty:
            image = None
        if image is None or image.frame != frame:
            raise RunError(f"the camera sent no image of frame {frame} within {seconds:g} s")
        bgra = np.frombuffer(image.raw_data, np.uint8).reshape(image.height, image.width, 4)
        return bgra[..., 2::-1].copy()

    def impacts(self) -> list[tuple[int, float]]:
        """Return the frame and impulse of each collision since the last call."""
        events = [self._collisions.get() for _ in range(self._collisions.qsize())]
        return [(event.frame, event.normal_impulse.length()) for event in events]

    def stop(self) -> None:
        for sensor in self._sensors:
            sensor.stop()
