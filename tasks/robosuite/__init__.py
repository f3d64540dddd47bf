"""Door, Lift and TwoArmPegInHole, on robosuite."""
