"""What goes to the Hub: cards, exports and the Endpoint handler."""
