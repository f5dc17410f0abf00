"""Our own files: runs and settings."""
