"""A hand-over: a transfer whose old owner is Faros. Its wait and its checks are those of `transfer`."""
