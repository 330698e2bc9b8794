"""Builds and explains a training step of GPT-3's shapes on 1,024 ranks, with no weights in memory.

sporeling run benchmarks/gpt3.py [megatron | pipeline | search] [--show]

`megatron` cuts the step 128 ways by rows and 8 ways by heads, `pipeline` 8 by 8 in each of 16
stages, and `search` leaves the cuts to `auto_parallel`. Without a name, each runs in a new process.
"""

import resource
import subprocess
import sys
import time

START = time.perf_counter()

import sporeling as ms  # noqa: E402 - The import is a part of what is timed.
from sporeling import Parameter, Tensor, nn, ops  # noqa: E402
from sporeling.common.initializer import initializer  # noqa: E402

LAYERS, WIDTH, HEADS, LENGTH, WORDS = 96, 12288, 96, 2048, 50304
RANKS, BATCH, MODEL = 1024, 1536, 8
PLANS = "megatron", "pipeline", "search"
# Its memory is no limit, so the search compares times alone.
CLUSTER = ms.Cluster(flops=150e12, memory=2**44, memory_bandwidth=2e12, bandwidth=25e9)


class Block(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm((WIDTH,)), nn.LayerNorm((WIDTH,))
        self.query, self.key, self.value, self.out = (nn.Dense(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Dense(WIDTH, 4 * WIDTH), nn.Dense(4 * WIDTH, WIDTH)

    def construct(self, x: Tensor, mask: Tensor) -> Tensor:
        normed, by_head = self.norm1(x), (-1, LENGTH, HEADS, WIDTH // HEADS)
        query, key, value = (
            layer(normed).reshape(by_head).swapaxes(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        scores = query @ key.swapaxes(2, 3) * (WIDTH // HEADS) ** -0.5 + mask
        x = x + self.out((ops.softmax(scores) @ value).swapaxes(1, 2).reshape(x.shape))
        return x + self.down(ops.gelu(self.up(self.norm2(x))))


class GPT(nn.Cell):
    """Gives the loss."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.places = Parameter(initializer("normal", (LENGTH, WIDTH)))
        self.mask = Parameter(initializer("zeros", (LENGTH, LENGTH)), requires_grad=False)
        self.blocks = nn.CellList([Block() for _ in range(LAYERS)])
        self.norm, self.head = nn.LayerNorm((WIDTH,)), nn.Dense(WIDTH, WORDS, has_bias=False)
        self.loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")

    def construct(self, tokens: Tensor, targets: Tensor) -> Tensor:
        x = self.words(tokens) + self.places
        for block in self.blocks:
            x = block(x, self.mask)
        return self.loss(self.head(self.norm(x)).reshape(-1, WORDS), targets.reshape(-1))

    def cut_products(self, data: int) -> None:
        for block in self.blocks:
            for layer in block.query, block.key, block.value, block.up:
                layer.matmul.shard(((data, 1), (MODEL, 1)))
            for layer in block.out, block.down:
                layer.matmul.shard(((data, MODEL), (1, MODEL)))
        self.head.matmul.shard(((data, 1), (MODEL, 1)))


def measure(name: str) -> None:
    stages = 16 if name == "pipeline" else 1
    ms.set_auto_parallel_context(
        parallel_mode="auto_parallel" if name == "search" else "semi_auto_parallel",
        sharding_propagation=name != "search",
        device_num=RANKS,
        full_batch=True,
        pipeline_stages=stages,
        enable_parallel_optimizer=True,
        cluster=CLUSTER,
    )
    net = whole = GPT()
    if name != "search":
        net.cut_products(RANKS // stages // MODEL)
    if stages > 1:
        net.words.pipeline_stage, net.norm.pipeline_stage = 0, stages - 1
        net.head.pipeline_stage = stages - 1
        for number, block in enumerate(net.blocks):
            block.pipeline_stage = number * stages // LAYERS
        whole = nn.PipelineCell(net, BATCH * stages * MODEL // RANKS)
    step = nn.TrainOneStepCell(whole, nn.Adam(net.trainable_params()))
    tokens = initializer("zeros", (BATCH, LENGTH), ms.int32)
    text = str(ms.explain(step, tokens, tokens))
    seconds, usage = time.perf_counter() - START, resource.getrusage(resource.RUSAGE_SELF)
    weights = sum(weight.size for weight in net.trainable_params())
    print(
        f"{name:9}{seconds:5.2f} s ({usage.ru_utime + usage.ru_stime:.2f} s of CPU)"
        f"{usage.ru_maxrss / 1024:6.0f} MiB, for {weights / 1e9:.1f} billion weights"
    )
    if "--show" in sys.argv:
        print(text)


if named := [name for name in sys.argv[1:] if name in PLANS]:
    measure(named[0])
else:
    for name in PLANS:
        subprocess.run([sys.executable, __file__, name, *sys.argv[1:]], check=True)
