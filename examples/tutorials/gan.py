"""A convolutional generator learns to draw crosses well enough to fool a discriminator.

sporeling run examples/tutorials/gan.py [--jit]
"""

import sys

import numpy as np

import mindspore
from mindspore import Tensor, nn, ops
from mindspore.common.initializer import Normal

BATCH, LATENT, SIDE = 16, 4, 8
CROSS = np.full((SIDE, SIDE), -0.7, np.float32)
CROSS[3:5] = CROSS[:, 3:5] = 0.7

mindspore.set_seed(1)
rng, init = np.random.default_rng(0), Normal(0.02)
generator = nn.SequentialCell(
    nn.Conv2dTranspose(LATENT, 8, 4, 1, "valid", weight_init=init),
    nn.BatchNorm2d(8),
    nn.ReLU(),
    nn.Conv2dTranspose(8, 1, 4, 2, "pad", 1, has_bias=True, weight_init=init),
    nn.Tanh(),
).set_train()
discriminator = nn.SequentialCell(
    nn.Conv2d(1, 8, 4, 2, "pad", 1, weight_init=init),
    nn.LeakyReLU(0.2),
    nn.Conv2d(8, 1, 4, 1, "valid", has_bias=True, weight_init=init),
    nn.Sigmoid(),
).set_train()
loss_fn = nn.BCELoss()
optimizer_g = nn.Adam(generator.trainable_params(), learning_rate=0.004, beta1=0.5)
optimizer_d = nn.Adam(discriminator.trainable_params(), learning_rate=0.004, beta1=0.5)
optimizer_g.update_parameters_name("g.")
optimizer_d.update_parameters_name("d.")


def generator_loss(codes):
    fakes = generator(codes)
    belief = discriminator(fakes)
    return loss_fn(belief, ops.ones_like(belief)), fakes


def discriminator_loss(reals, fakes):
    in_reals, in_fakes = discriminator(reals), discriminator(fakes)
    return loss_fn(in_reals, ops.ones_like(in_reals)) + loss_fn(in_fakes, ops.zeros_like(in_fakes))


grad_g = mindspore.value_and_grad(generator_loss, None, optimizer_g.parameters, has_aux=True)
grad_d = mindspore.value_and_grad(discriminator_loss, None, optimizer_d.parameters)


def train_step(reals):
    (loss_g, fakes), gradients = grad_g(ops.standard_normal((BATCH, LATENT, 1, 1)))
    optimizer_g(gradients)
    loss_d, gradients = grad_d(reals, fakes)
    optimizer_d(gradients)
    return loss_g, loss_d, fakes


if "--jit" in sys.argv:
    train_step = mindspore.jit(train_step)

for step in range(1, 301):
    crosses = CROSS + rng.normal(0, 0.2, (BATCH, 1, SIDE, SIDE))
    loss_g, loss_d, fakes = train_step(Tensor(crosses, mindspore.float32))
    if step % 100 == 0:
        print(f"step {step}: generator {float(loss_g):.3f}, discriminator {float(loss_d):.3f}")

is_bright = fakes.asnumpy()[:, 0] > 0
print("\n".join("".join("##" if pixel else ". " for pixel in row) for row in is_bright[0]))
score = (is_bright == (CROSS > 0)).mean()
print(f"{score:.1%} of the drawn pixels are on the right side of grey")
