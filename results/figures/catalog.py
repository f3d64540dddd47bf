"""What each figure of the RL-ViGen paper shows, by its number in that paper."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BarFigure:
    number: int
    title: str
    suite: str = ""  # empty for a figure that shows no score
    levels: tuple[str, ...] = ("",)  # a panel for each; "" is one panel without a level
    notes: tuple[str, ...] = ()
    measured_notes: tuple[str, ...] = ()  # shown with measured bars


SPEED_FIGURE = 20
# Training speeds, as the paper prints them in that figure.
PRINTED_FRAMES_A_SECOND = {
    "SGQN": 16,
    "PIE-G": 20,
    "SRM": 33,
    "SVEA": 35,
    "DrQ-v2": 75,
    "CURL": 44,
    "DrQ": 40,
}
AGGREGATES = ("intervals", "profiles", "improvement")  # these go by name, not by number
CURVE_FIGURES = (5, 21, 22, 23, 24)  # training curves
CURVE_SUITES = {23: "locomotion"}  # the figures that are known to show one whole suite
BAR_FIGURES = {
    figure.number: figure
    for figure in (
        BarFigure(3, "Habitat, navigation in new scenes", "habitat", ("test",)),
        BarFigure(4, "CARLA, weather", "carla", ("easy", "medium", "hard")),
        BarFigure(
            6,
            "Adroit, colour and video",
            "adroit",
            ("color-easy", "color-hard", "video-easy", "video-hard"),
            notes=(
                "The authors stored three of VRL3's pen results as fractions; they are kept so.",
            ),
        ),
        BarFigure(7, "CARLA, scene structure", "carla", ("scene-structure",)),
        BarFigure(8, "Adroit, camera view", "adroit", ("camera-easy", "camera-hard")),
        BarFigure(
            9, "Robosuite, from Panda to IIWA and Kinova3", "robosuite", ("cross-embodiment",)
        ),
        BarFigure(
            18,
            "Locomotion, appearance",
            "locomotion",
            ("easy", "hard"),
            notes=(
                "As in the paper, negative episode returns are raised to 0 before averaging, also "
                "in the floors and in measured bars.",
            ),
        ),
        BarFigure(
            19,
            "Robosuite, appearance",
            "robosuite",
            ("easy", "medium", "hard"),
            measured_notes=(
                "Measured bars follow RL-ViGen's code since March 2024, unless they name a level "
                "of 2023, in whose code tints and the light carry over between episodes. Which of "
                "the two gave the published scores is not recorded.",
            ),
        ),
        BarFigure(SPEED_FIGURE, "Training speed on the authors' machine"),
    )
}
# How the published scores were made, to set against a measured set-up.
PAPER_SETUPS = {
    "robosuite": "the authors' code with robosuite 1.4.0, MuJoCo 2.3, OpenGL, the original "
    "textures and clips, and 100 episodes",
    "adroit": "the authors' code with mujoco-py, OpenGL, the original textures and clips, and 100 "
    "episodes",
    "locomotion": "the authors' code with OpenGL and 100 episodes; its camera, action scaling and "
    "levels' settings are not recorded",
}
