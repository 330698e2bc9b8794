# Find a NaN. A dump saves what each kernel computed, so you can
# see which one went wrong first.
import csv
import json
import os
from pathlib import Path
from shutil import rmtree

import mindspore as ms
from mindspore import nn, ops

rmtree("dump", ignore_errors=True)
settings = {
    "path": os.path.abspath("dump"),
    "net_name": "Net",
    "iteration": "all",
    "dump_mode": 0,  # Every kernel,
    "input_output": 2,  # its outputs,
    "saved_data": "full",  # as tensors and as statistics.
    "kernels": [],
    "support_device": [0],
    "op_debug_mode": 0,
}
config = json.dumps({"common_dump_settings": settings})
Path("dump.json").write_text(config)
os.environ["MINDSPORE_DUMP_CONFIG"] = "dump.json"


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(4, 6)

    def construct(self, x):
        scores = ops.tanh(self.dense(x))  # Try ops.sigmoid.
        return ops.log(scores).sum(axis=1)


ms.set_seed(0)
print("the result:", Net()(ops.randn(3, 4)))

table = Path("dump/rank_0/Net/0/0/statistic.csv").read_text()
rows = list(csv.DictReader(table.splitlines()))
for row in rows:
    print(f"{row['Op Type']:>12}: {row['NaN Count']} NaN")

bad = [row["Op Type"] for row in rows if int(row["NaN Count"])]
print(f"the first NaN comes from {bad[0]}" if bad else "all is well")
