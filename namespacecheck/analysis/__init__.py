"""From a snapshot to its findings, and what the garbage collector will do about them. No I/O."""
