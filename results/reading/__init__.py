"""Tables are read here from CSV and XLSX files, as people really save them."""
