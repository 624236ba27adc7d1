"""Other programs' modes and matrices in, and our modes out."""
