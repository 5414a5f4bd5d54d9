"""The HTTP server behind `demux-memo serve`."""
