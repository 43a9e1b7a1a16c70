"""What the commands do, for Python. Heavy libraries are imported where they are used, for a quick start."""
