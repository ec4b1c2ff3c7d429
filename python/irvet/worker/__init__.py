"""The process in which foreign passes run. It is pure Python, and needs only its target."""
