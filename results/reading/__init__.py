"""Tables are read here from CSV and XLSX files, as people really save them.

Start reading at `table_reader.py`. `table_files.py` opens the files, and `numerals.py` parses their
numbers.
"""
