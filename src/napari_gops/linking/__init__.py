"""From detections to tracks and divisions. It knows nothing of how they were found."""
