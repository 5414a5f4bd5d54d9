"""Train Demux or MEmo: `accelerate launch run_emotion.py --help`."""

import sys

from demux_memo.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
