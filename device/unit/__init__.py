"""The field unit: capture, the card and the link to the server."""
