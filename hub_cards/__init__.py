"""What goes into a Hub repository beside the weights."""
