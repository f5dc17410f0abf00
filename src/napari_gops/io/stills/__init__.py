"""Still images to be clustered."""
