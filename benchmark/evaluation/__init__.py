"""Plan an evaluation, play its episodes and record them."""
