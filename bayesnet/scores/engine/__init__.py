"""What all scores share in compiled code: packed arrays, the scorer and its cache."""
