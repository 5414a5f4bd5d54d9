"""The demo and the HTTP server."""
