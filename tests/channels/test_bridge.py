import subprocess
import sys

import pytest
import torch

from channels import TensorFlowLayer, call_tensorflow, from_tensorflow, to_tensorflow
from channels.seeds import torch_stream

tf = pytest.importorskip("tensorflow", reason="the bridge is tested in the environment with the tf extra")

VIEWS = {
    "conjugated": lambda x: x.conj(),
    "negated": lambda x: x.conj().imag,
    "transposed": lambda x: x.T,
    "strided": lambda x: x[:, ::2],
    "unaligned": lambda x: x.flatten()[1:],
    "expanded": lambda x: x[:1].expand(3, -1),
    "one column": lambda x: x[:1].T,
    "scalar": lambda x: x[1, 1],
}


def sample(dtype=torch.complex64):
    return torch.randn(4, 6, dtype=dtype, generator=torch_stream(0))


def test_both_crossings_share_memory():
    tensor = sample()
    assert from_tensorflow(to_tensorflow(tensor)).data_ptr() == tensor.data_ptr()


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_awkward_views_cross_with_their_values(view):
    tensor = view(sample())
    torch.testing.assert_close(call_tensorflow(lambda x: x * 2, tensor), tensor * 2)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_complex_gradients_pass_gradcheck(view):
    def through(x):
        return call_tensorflow(lambda z: tf.exp(z) * tf.math.conj(z), view(x))

    assert torch.autograd.gradcheck(through, sample(torch.complex128).requires_grad_(), fast_mode=True)


def test_several_inputs_and_outputs():
    x, y = sample().requires_grad_(), sample() + 1
    product, size = call_tensorflow(lambda a, b: (a * b, tf.abs(a)), x, y)
    (ours,) = torch.autograd.grad(product.imag.sum() + size.sum(), x)
    torch.testing.assert_close(ours, torch.autograd.grad((x * y).imag.sum() + x.abs().sum(), x)[0])


def test_an_in_place_edit_is_refused_and_not_silently_wrong():
    output = call_tensorflow(tf.exp, sample().requires_grad_())
    with pytest.raises(RuntimeError, match=r"in-?place"):
        output.mul_(2).abs().sum().backward()


def test_a_keras_layer_passes_gradients():
    dense, x = tf.keras.layers.Dense(2), sample(torch.float32).requires_grad_()
    TensorFlowLayer(dense)(x).sum().backward()
    torch.testing.assert_close(x.grad, torch.tensor(dense.kernel.numpy()).sum(1).expand(4, -1))


@pytest.mark.parametrize("imports", ["tensorflow, channels.backend", "channels.backend, tensorflow"])
def test_an_optimizer_works_in_either_import_order(imports):
    script = f"import {imports}, torch; torch.optim.SGD([torch.zeros(1)]).step()"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
