"""This package draws the paper's figures, with published and measured scores side by side.

`catalog.py` lists the figures, and `style.py` holds their shared look. Start reading at
`panels.py`, which decides what a bar chart shows; `bar_drawing.py` draws that for a screen, and
`paper_bars.py` for a paper.
"""
