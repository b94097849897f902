"""Helm's formats, which Tiller, Flux, Argo CD and `adopt` read too: annotations, records and charts."""
