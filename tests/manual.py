import re
from pathlib import Path


def manuals_examples():
    """The code in docs/python.md: that for reading, and that for learning."""
    page = (Path(__file__).parents[1] / "docs/python.md").read_text("utf-8")
    parts = page.split("\n## Learning\n")
    return ["\n".join(re.findall(r"```python\n(.*?)```", part, re.S)) for part in parts]
