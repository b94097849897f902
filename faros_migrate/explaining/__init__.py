"""`explain`: what each id in a report means. The text is in the ids.toml beside the code of each id."""
