"""The figures of the paper, with published and measured scores side by side."""
