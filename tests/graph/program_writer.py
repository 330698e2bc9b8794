"""Writes the source of a random program. Each statement is tried eagerly, so that most can run."""

import re
import textwrap

# In a template, $A, $B and $C are variables, $T may be state too, $K is a number and $X an axis.
UNARY = "tanh sin cos exp log sqrt abs neg relu sigmoid gelu square floor sign erf softplus"
EXPRESSIONS = {
    "elementwise": [
        *(f"ops.{name}($A)" for name in UNARY.split()),
        *(f"$A {sign} $B" for sign in ["+", "-", "*", "*", "/", "+"]),
        *(f"$A {sign} $K" for sign in ["+", "-", "*", "/", "**", "%", "//"]),
        "$K - $A",
        "$K * $A",
        "$A - $A",
        "$A / $A",
        "$A * ops.ones_like($A)",
        "$A + ops.zeros_like($B)",
        "ops.tanh($A * $B + $K) * ops.sigmoid($C)",
        "ops.maximum($A, $B)",
        "ops.minimum($A, $K)",
        "ops.where($A > $B, $A, $C)",
        "ops.where(ops.isnan($A), $B, $A)",
        "ops.clamp($A, -1, 1)",
        "($A == $A).astype(x.dtype)",
        "ops.stop_gradient($A)",
        "$A.astype(x.dtype)",
        "$A.astype(ms.float16).astype(x.dtype)",
        "((i + 2**30) * 4 // 4 + i * 1).sum().astype(x.dtype) * 1e-9 + $A",
        "($A > 0).astype(ms.int8) * 100 * 3 / 3",
        "$A * scale",
        "$A + Tensor([1.0, -2.0, 0.0], x.dtype).sum()",
    ],
    "reducing": [
        *(f"$A.{name}()" for name in ["sum", "mean", "max", "prod"]),
        *(f"$A.{name}(axis=$X, keepdims=True)" for name in ["sum", "max", "min"]),
        "$A.sum(axis=$X)",
        "($A * $B).mean(axis=$X)",
        "$A - $A.mean(axis=-1, keep_dims=True)",
        "ops.softmax($A, $X)",
        "ops.cumsum($A, $X)",
        "ops.logsumexp($A, $X)",
        "$A @ w",
        "$A @ $B.T",
        "ops.relu(ops.bias_add($A @ w, b))",
        "dense($A)",
        "norm($A)",
        "layer_norm($A)",
        "custom($A, $B)",
        "clip($A)",
        "ops.sort($A, $X)[0]",
    ],
    "view": [
        *(f"$T[{index}]" for index in ["0", "-1", "1:", "::2", "::-1", ":, 1", "..., :1", ":0"]),
        "$T[None]",
        "$T.T",
        "$T.reshape(-1)",
        "$T.reshape(-1, x.shape[-1])",
        "$T.broadcast_to((2, *$A.shape))",
        "$T.contiguous()",
        "$T",
    ],
    "picking": [
        "$A[i]",
        "$A[..., i]",
        "ops.gather($A, i, $X)",
        "$A.reshape(-1)[$B.argmax() % 2]",
        "$A[[0, 0]]",
        "ops.concat([$A, $B], $X)",
        "ops.gather_elements($A, 0, i.reshape(1, 2))",
        "ops.stack([$A, $B])",
        "cross_entropy($A[:2], i)",
    ],
    "sized": [
        "$A[$A > 0]",
        "$A[$B.sum(axis=-1) > 0].sum(axis=0)",
        "ops.masked_select($A, $B > 0).sum()",
        "ops.nonzero($A > 0).astype(x.dtype).sum()",
        "ops.unique(ops.sign($A))[0]",
        "ops.ones(int(($A > 0).any()) + 1, x.dtype)",
        "$A * float(($B > 0).any())",
    ],
    "random": [
        "ops.rand_like($A)",
        "$A + ops.randn(x.shape[-1], dtype=x.dtype)",
        "ops.dropout($A, 0.5)",
    ],
    "placed": ["cpu_mul($A, $B)", "gpu_add($A, $B)", "gpu_tanh($A)", "cpu_transpose($A, (1, 0))"],
}
WRITES = [
    *(f"$T[{index}] = {value}" for index in ["0", "...", ":, 1", "i"] for value in ["$K", "$A"]),
    "$T[1:] = $T[:-1]",
    "$T[$A > 0] = $K",
    "$T.mul_($A)",
    "$T.add_($K)",
    "ops.assign($T, $A)",
    "ops.assign_add($T, $A)",
    "ops.assign_sub(w, w * 0.1)",
    "momentum($T, kept, 0.1, $A, 0.9)",
    "ops.assign(b, $A.sum(axis=0))",
]
CONDITIONS = ["$A.sum() > 0", "($A > 1).any()", "i[0] > 0", "ops.isnan($A).any()", "scale > 1"]
NUMBERS = ["0", "1", "-1", "2", "0.5", "1.0", "0.0", "-0.0", "3", "-1.5"]
STATE = ["w", "b", "kept", "kept_row"]
GRADIENTS = [
    "ms.grad($F)($A)",
    "ms.grad(jit($F))($A)",
    "jit(ms.grad($F))($A)",
    "ms.grad(ms.grad($F))($A)",
    "ms.grad($F, None, w)($A)",
    "ms.grad(lambda a: ms.recompute($F, a))($A)",
    "ms.value_and_grad($F, 0, [w, b])($A)[1][0]",
]


class Writer:
    def __init__(self, rng, namespace, arguments):
        self.rng, self.scope = rng, {**namespace, **arguments}
        self.variables, self.names = ["x", "y"], 0

    def program(self):
        kinds = {
            self.assignment: 12,
            self.write: 3,
            self.branch: 1,
            self.loop: 0.7,
            self.call: 1.5,
            self.oddity: 1,
        }
        # Programs differ in what they favour, so that rare things also meet each other.
        weights = [weight * self.rng.choice([0.2, 1, 1, 3]) for weight in kinds.values()]
        body = []
        for kind in self.rng.choices([*kinds], weights, k=self.rng.randint(3, 14)):
            body += self.attempt(kind)
        results = f"{self.variables[-1]}, {{'rest': [{self.fill('$A, $T')}], 'plain': 1}}"
        text = textwrap.indent("\n".join([*body, f"return {results}"]), "    ")
        return f"def program(x, y, i, *, scale):\n{text}\n"

    def attempt(self, kind):
        for _ in range(4):
            text, new = kind()
            try:
                exec(text, self.scope)
            except (ValueError, TypeError, IndexError, RuntimeError):
                if new is None and self.rng.random() < 0.01:
                    return [text]
            else:
                self.variables += [new] if new and self.scope[new].size < 50_000 else []
                return [text.replace("pass  # ", "")]
        return []

    def fill(self, template, local=(), **given):
        rng, variables = self.rng, [*self.variables, *local, *local]

        def choose(letter):
            if letter == "K":
                return f"({rng.choice(NUMBERS)})"
            if letter == "X":
                return rng.choice(["0", "-1"])
            if letter == "T" and rng.random() < 0.3:
                return rng.choice(STATE)
            return rng.choice(variables[-3:] if rng.random() < 0.6 else variables)

        def replace(match):
            if match[1] not in given:
                given[match[1]] = choose(match[1])
            return given[match[1]]

        return re.sub(r"\$(\w)", replace, template)

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def expression(self, local=()):
        (kind,) = self.rng.choices([*EXPRESSIONS.values()], [10, 4, 4, 2, 0.7, 1, 1])
        return self.fill(self.rng.choice(kind), local)

    def condition(self):
        return self.fill(self.rng.choice(CONDITIONS))

    def assignment(self):
        return f"{(new := self.name())} = {self.expression()}", new

    def write(self):
        return self.fill(self.rng.choice(WRITES)), None

    def branch(self):
        if self.rng.random() < 0.25:
            return self.fill(f"if {self.condition()}:\n    pass  # return $A, $T"), None
        new = self.name()
        first = f"    {self.write()[0]}\n" if self.rng.random() < 0.4 else ""
        taken, other = (f"    {new} = {self.expression()}" for _ in range(2))
        return f"if {self.condition()}:\n{first}{taken}\nelse:\n{other}", new

    def loop(self):
        new = self.name()
        step = f"$N = $N * 0.5 + ({self.expression([new])}).mean()"
        template = self.rng.choice(
            [
                f"$N, n = $A, 0\nwhile n < 4 and $N.sum() < 2:\n    {step}\n    n += 1",
                f"$N = $A\nfor _ in range(i[0]):\n    {step}",
                "$N = $A\nfor row in $B[:3]:\n    $N = ops.tanh($N + row.sum())",
                "def $Nr(a, n):\n    return a if n == 0 or a.sum() > 1 else $Nr(a + 0.5, n - 1)\n"
                "$N = $Nr($A, 3)",
            ]
        )
        return self.fill(template, N=new), new

    def call(self):
        new, rng = self.name(), self.rng
        lines = [f"def {new}f(a):", f"    c = {self.expression(['a'])}"]
        if rng.random() < 0.2:
            lines.append(f"    {self.fill(rng.choice(WRITES), ['a', 'c'])}")
        lines.append(f"    return ({self.expression(['a', 'c'])}) * c.sum()")
        use = self.fill(rng.choice(["jit($F)($A)", "jit($F)(a=$A)", *GRADIENTS]), F=f"{new}f")
        return "\n".join([*lines, f"{new} = {use}"]), new

    def oddity(self):
        template = self.rng.choice(
            [
                "print('shown', $A.shape, ($A > 0).sum(), sep='|')",
                "print(f'{($A > 0).sum():3d} of {i}')",
                "ops.rand(2)",
                "$A[i]",
                "try:\n    $T[i + 1] = $A[i * 2]\nexcept RuntimeError:\n    $T.add_(1)",
                "$A.tolist()",
                "($A * 1).register_hook(ops.neg)",
                "if i[1] > 1:\n    $T.asnumpy()",
            ]
        )
        return self.fill(template), None
