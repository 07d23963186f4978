"""Films and the text that comes with them."""
