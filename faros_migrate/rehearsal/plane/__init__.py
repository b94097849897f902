"""A real etcd, API server and controller manager on loopback. The tests run on it too."""
