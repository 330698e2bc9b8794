//! The operators that layers and losses are made of.

use devices::Result;

use super::Tensor;
use super::arguments::call;
use crate::binding::Arg;

/// What networks are made of. Images have the axes batch, channel, height and width.
impl Tensor {
    /// `self` times the transpose of `weight`, which has a row for each output, plus `bias`.
    pub fn dense(&self, weight: &Tensor, bias: &Tensor) -> Result<Tensor> {
        self.matmul(&weight.t()?) + bias
    }

    /// Convolves images with filters of shape `[outputs, inputs, height, width]`, after padding
    /// each side with zeros.
    pub fn conv2d(&self, weight: &Tensor, stride: usize, padding: usize) -> Result<Tensor> {
        let [filters, _, height, width] = ops::image_shape(&weight.raw().ty(), "weight")?;
        let (kernel, strides, padding) = ([height, width], [stride; 2], [padding; 4]);
        call!(self.runtime(), "conv2d", self, weight, filters, 1, kernel, strides, [1; 2], padding)
    }

    /// Adds one number to each channel, which is axis 1.
    pub fn bias_add(&self, bias: &Tensor) -> Result<Tensor> {
        call!(self.runtime(), "bias_add", self, bias)
    }

    /// The largest element of each square window.
    pub fn max_pool2d(&self, size: usize, stride: usize) -> Result<Tensor> {
        let (size, stride) = ([size; 2], [stride; 2]);
        call!(self.runtime(), "max_pool2d", self, size, stride, [1; 2], [0; 4], false, false)
    }

    /// The mean of each square window.
    pub fn avg_pool2d(&self, size: usize, stride: usize) -> Result<Tensor> {
        let (size, stride) = ([size; 2], [stride; 2]);
        call!(self.runtime(), "avg_pool2d", self, size, stride, [1; 2], [0; 4], false, false, 0)
    }

    /// Normalises over the last axes, whose shape `gamma` and `beta` have.
    pub fn layer_norm(&self, gamma: &Tensor, beta: &Tensor, epsilon: f64) -> Result<Tensor> {
        let axis = -(gamma.ndim() as isize);
        call!(self.runtime(), "layer_norm", self, gamma, beta, axis, axis, epsilon)
    }

    /// Zeroes each element with the probability `p`, and scales up the others to keep the mean.
    pub fn dropout(&self, p: f64) -> Result<Tensor> {
        call!(self.runtime(), "dropout", self, 1.0 - p, Arg::None)
    }

    /// The mean cross-entropy of a matrix of logits, given each row's class number.
    pub fn cross_entropy(&self, labels: &Tensor) -> Result<Tensor> {
        call!(self.runtime(), "sparse_softmax_cross_entropy", self, labels)?.mean()
    }
}
