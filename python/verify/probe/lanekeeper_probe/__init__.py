"""What `lane verify` loads into a script's interpreter. It needs only the standard library of Python 3.8."""
