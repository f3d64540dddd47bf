"""Tables are written here as text, Markdown, LaTeX and HTML. Start reading at `table.py`."""

FORMATS = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv", ".html": "html"}
