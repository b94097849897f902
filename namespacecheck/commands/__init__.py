"""What both commands need around their work: options, streams, and several contexts at once."""
