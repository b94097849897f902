"""What an owner would do with some manifests: the `preview` command, which a transfer asks too."""
