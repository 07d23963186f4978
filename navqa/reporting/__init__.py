"""The HTML report and the evidence reel."""
