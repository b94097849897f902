"""What a report says, as a page of blocks, and its Markdown and HTML. Both commands draw theirs here."""
