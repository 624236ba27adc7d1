"""The built-in scenarios and bench files."""
