"""The cut-over of an adoption: `adopt --out` saves it, and `apply` runs it before or after the merge."""
