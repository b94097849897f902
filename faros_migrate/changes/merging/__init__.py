"""What merging a checkout has each owner of it apply."""
