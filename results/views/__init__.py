"""The report, the paper's table and the comparison each arrange rows of the table of scores.

Start reading at `report.py`. A paper's table is worked out in `paper_table.py`, laid out in
`paper_formats.py`, and captioned in `wording.py`.
"""
