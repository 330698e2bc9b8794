"""`%%rust` in a notebook. tests/rust_cells has the rest."""

import kernel_client
import pytest


def test_a_bad_option_is_a_usage_error(kernel):
    report = kernel.run("%%rust -i absent\n1").traceback
    assert report == "UsageError: -i absent: there is no Python variable 'absent'"


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_a_cell_takes_a_tensor_and_survives_an_error_and_an_interrupt(kernel, monkeypatch):
    monkeypatch.setattr(kernel_client, "PATIENCE", 3600)
    kernel.run("import mindspore as ms; x = ms.Tensor([1.0, -2.0])")
    answer = kernel.run('%%rust -i x -o y\nlet y = (&x * &x)?;\nprintln!("hi");\ny.shape()')
    assert answer.reply["status"] == "ok", answer.traceback
    assert answer.text() == "hi\n"
    assert answer.of("display_data")[0]["data"] == {"text/plain": "[2]"}

    report = kernel.run("%%rust\nlet n: u8 = y;").traceback
    assert report.startswith("RustError: the cell does not compile")
    assert "   2 | let n: u8 = y;" in report

    request = kernel.start_and_wait('%%rust\nprintln!("looping"); loop {}')
    kernel.manager.interrupt_kernel()
    assert kernel.answer(request).reply["ename"] == "KeyboardInterrupt"
    assert kernel.run("y.tolist()").value == "[1.0, 4.0]"
