"""The clusters and stories that several tests share."""
