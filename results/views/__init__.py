"""The report, the paper's table and the comparison each arrange rows of the table of scores."""
