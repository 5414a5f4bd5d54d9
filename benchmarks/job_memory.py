"""Peak memory of `demux-memo predict` on 100,000 and 1,000,000 distinct rows, with a tiny random model."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import arguments, command

PREPARE = """
import sys
from transformers import AutoConfig, AutoModel, AutoTokenizer
from demux_memo import build_model

folder, source = sys.argv[1], "google-bert/bert-base-uncased"
sizes = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)
AutoModel.from_config(AutoConfig.from_pretrained(source, **sizes)).save_pretrained(folder + "/backbone")
AutoTokenizer.from_pretrained(source).save_pretrained(folder + "/backbone")
for part in build_model(folder + "/backbone", ["anger", "fear", "joy", "sadness"]):
    part.save_pretrained(folder + "/model")
"""


if __name__ == "__main__":
    args = arguments(__doc__, input_format="csv", output_format="parquet")
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-c", PREPARE, scratch], check=True)  # apart, to keep this process small
        for rows in (100_000, 1_000_000):
            source, output = (
                Path(scratch) / f"{rows}{end}" for end in (f".{args.input_format}", f"-out.{args.output_format}")
            )
            table = pd.DataFrame({"id": range(rows), "text": [f"post {at} made my day" for at in range(rows)]})
            layout = {"orient": "records", "lines": True} if args.input_format == "jsonl" else {}
            getattr(table, f"to_{args.input_format.removesuffix('l')}")(source, index=False, **layout)
            flags = ("-m", f"{scratch}/model", "--precision", "fp32", "-i", source, "-o", output)
            print(f"{rows:,} rows: {command('predict', *flags)[1]:.0f} MB", flush=True)
