"""Continues a text with GPT-2, on one device or cut over ranks as Megatron-LM cuts it.

    sporeling run examples/gpt2.py [PROMPT] [--ranks 4] [--tokens N] [--weights NAME_OR_FOLDER]

It needs `pip install tokenizers`. The weights are fetched by name, which needs `huggingface_hub`,
or read from a folder with `config.json`, `model.safetensors` and `tokenizer.json`.
"""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

from pretrained import load_weights, locate, read_config, read_weights

import mindspore as ms
from mindspore import Parameter, Tensor, nn, ops

WEIGHTS = "distilbert/distilgpt2"
BLOCK_NAMES = {
    "attn.c_proj": "attention.out",
    "mlp.c_fc": "up",
    "mlp.c_proj": "down",
}


class Attention(nn.Cell):
    """Keeps the keys and values of earlier tokens, so that each token is computed once.

    The cache has a fixed size and positions are tensors, so one graph serves every step.
    """

    def __init__(self, width: int, heads: int, capacity: int) -> None:
        super().__init__()
        self.by_head = (-1, heads, width // heads)
        self.scale = (width // heads) ** -0.5
        self.query, self.key, self.value, self.out = (nn.Dense(width, width) for _ in range(4))
        cache = (capacity, heads, width // heads)
        self.keys = Parameter(ops.zeros(cache), requires_grad=False)
        self.values = Parameter(ops.zeros(cache), requires_grad=False)
        self.remember, self.swap = ops.ScatterUpdate(), ops.Transpose()
        self.score, self.mix = ops.BatchMatMul(transpose_b=True), ops.BatchMatMul()

    def construct(self, x: Tensor, positions: Tensor, mask: Tensor) -> Tensor:
        self.remember(self.keys, positions, self.key(x).reshape(self.by_head))
        self.remember(self.values, positions, self.value(x).reshape(self.by_head))
        queries = self.swap(self.query(x).reshape(self.by_head), (1, 0, 2))
        scores = self.score(queries, self.swap(self.keys, (1, 0, 2))) * self.scale + mask
        mixed = self.mix(ops.softmax(scores), self.swap(self.values, (1, 0, 2)))
        return self.out(self.swap(mixed, (1, 0, 2)).reshape(x.shape))


class Block(nn.Cell):
    def __init__(self, config: dict, capacity: int) -> None:
        super().__init__()
        width, inner = config["n_embd"], config.get("n_inner") or 4 * config["n_embd"]
        self.ln_1, self.ln_2 = layer_norm(config), layer_norm(config)
        self.attention = Attention(width, config["n_head"], capacity)
        self.up, self.down = nn.Dense(width, inner, activation="gelu"), nn.Dense(inner, width)

    def construct(self, x: Tensor, positions: Tensor, mask: Tensor) -> Tensor:
        x = x + self.attention(self.ln_1(x), positions, mask)
        return x + self.down(self.up(self.ln_2(x)))

    def cut(self, ranks: int) -> None:
        """Gives each rank some heads and some hidden units. That leaves two sums over ranks."""
        attention = self.attention
        for widening in attention.query, attention.key, attention.value, self.up:
            widening.matmul.shard(((1, 1), (ranks, 1)))
        for narrowing in attention.out, self.down:
            narrowing.matmul.shard(((1, ranks), (1, ranks)))
        for product in attention.score, attention.mix:
            product.shard(((ranks, 1, 1), (ranks, 1, 1)))


def layer_norm(config: dict) -> nn.LayerNorm:
    return nn.LayerNorm((config["n_embd"],), epsilon=config["layer_norm_epsilon"])


class GPT2(nn.Cell):
    """Takes the next tokens of one text, with their positions, and scores what may follow."""

    def __init__(self, config: dict, capacity: int) -> None:
        super().__init__()
        self.capacity = capacity
        self.wte = nn.Embedding(config["vocab_size"], config["n_embd"])
        self.wpe = nn.Embedding(config["n_positions"], config["n_embd"])
        self.h = nn.CellList([Block(config, capacity) for _ in range(config["n_layer"])])
        self.ln_f = layer_norm(config)
        self.head = ops.MatMul(transpose_b=True)

    def construct(self, tokens: Tensor, positions: Tensor) -> Tensor:
        is_later = ops.arange(self.capacity, dtype=ms.int32) > positions.reshape(-1, 1)
        mask = is_later.astype(ms.float32) * -1e30
        x = self.wte(tokens) + self.wpe(positions)
        for block in self.h:
            x = block(x, positions, mask)
        return self.head(self.ln_f(x[-1:]), self.wte.embedding_table)[0]

    def cut(self, ranks: int) -> None:
        for block in self.h:
            block.cut(ranks)
        # The vocabulary's size is odd, so the table is cut by columns.
        self.wte.gather.shard(((1, ranks), (1,)))
        self.head.shard(((1, ranks), (1, ranks)))
        ms.set_auto_parallel_context(
            parallel_mode="auto_parallel",
            search_mode="sharding_propagation",
            device_num=ranks,
            full_batch=True,
        )


def renamed(name: str, value: Tensor) -> dict[str, Tensor]:
    """An entry of the published file, as this network names and stores it."""
    layer, _, kind = name.removeprefix("transformer.").rpartition(".")
    if layer in ("wte", "wpe"):
        return {f"{layer}.embedding_table": value}
    if "ln_" in layer:
        return {f"{layer}.{'gamma' if kind == 'weight' else 'beta'}": value}
    if layer.endswith("attn.c_attn"):
        parts = zip(("query", "key", "value"), ops.chunk(value.T, 3), strict=True)
        block = layer.removesuffix("attn.c_attn")
        return {f"{block}attention.{part}.{kind}": each for part, each in parts}
    for theirs, ours in BLOCK_NAMES.items():
        if layer.endswith(theirs):
            return {f"{layer.removesuffix(theirs)}{ours}.{kind}": value.T}
    return {}


def load(source: str, capacity: int) -> GPT2:
    """The network, with room for a text of `capacity` tokens."""
    config = read_config(source)
    if config.get("model_type") != "gpt2" or config["activation_function"] != "gelu_new":
        raise SystemExit(f"{source} is not a GPT-2.")
    if capacity > config["n_positions"]:
        raise SystemExit(f"{source} reads {config['n_positions']} tokens at most, not {capacity}.")
    net = GPT2(config, capacity)
    weights = {cache.name: cache for cache in net.untrainable_params()}
    for name, value in read_weights(source).items():
        weights.update(renamed(name, value))
    load_weights(net, weights)
    return net


def load_tokenizer(source: str) -> Any:
    try:
        from tokenizers import Tokenizer
    except ImportError:
        raise SystemExit("This example needs: pip install tokenizers") from None
    tokenizer = Tokenizer.from_file(locate(source, "tokenizer.json"))
    # From release 1.0 on, only a compiled tokenizer encodes.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def generate(net: GPT2, prompt: list[int], temperature: float = 0) -> Iterator[int]:
    """The tokens that follow, until the cache is full. At temperature 0, always the likeliest."""
    tokens, known = prompt, 0
    while (end := known + len(tokens)) < net.capacity:
        logits = net(Tensor(tokens, ms.int32), ops.arange(known, end, dtype=ms.int32))
        if temperature:  # With Gumbel noise, the largest is a draw from the softmax.
            logits = logits / temperature - ops.log(-ops.log(ops.rand(logits.shape)))
        tokens, known = [int(logits.argmax())], end
        yield tokens[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="The smallest mushroom in the forest")
    parser.add_argument("--tokens", type=int, default=40, help="how many to generate at most")
    parser.add_argument("--temperature", type=float, default=0.7, help="0 takes the likeliest")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ranks", type=int, default=1, help="it must divide the number of heads")
    parser.add_argument("--weights", metavar="NAME_OR_FOLDER", default=WEIGHTS)
    options = parser.parse_args()
    if min(options.tokens, options.ranks) < 1 or options.temperature < 0:
        parser.error("--tokens and --ranks must be positive, and --temperature not negative")
    ms.set_context(mode=ms.GRAPH_MODE)

    config = read_config(options.weights)
    tokenizer = load_tokenizer(options.weights)
    prompt = tokenizer.encode(options.prompt).ids or [config["bos_token_id"]]
    net = load(options.weights, len(prompt) + options.tokens)
    if config["n_head"] % options.ranks:
        parser.error(f"--ranks must divide the {config['n_head']} heads")
    if options.ranks > 1:
        net.cut(options.ranks)
    ms.set_seed(options.seed)
    tokens, shown = list(prompt), ""
    for token in generate(net, prompt, options.temperature):
        if token == config["eos_token_id"]:
            break
        tokens.append(token)
        # A token can end in the middle of a character, which then waits for the next.
        text = tokenizer.decode(tokens).rstrip("\N{REPLACEMENT CHARACTER}")
        sys.stdout.write(text[len(shown) :])
        sys.stdout.flush()
        shown = text
    print(tokenizer.decode(tokens)[len(shown) :])


if __name__ == "__main__":
    main()
