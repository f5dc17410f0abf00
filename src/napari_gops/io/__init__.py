"""Files: videos, image folders, track files, saved runs and exports."""
