"""The command: options in, an API call, an exit status out."""
