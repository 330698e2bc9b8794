"""Jupyter's own test suite for kernels."""

from unittest import mock

import jupyter_kernel_test
from kernel_client import PATIENCE


class TestConformance(jupyter_kernel_test.KernelTests):
    kernel_name = "sporeling"
    language_name = "python"
    file_extension = ".py"
    code_hello_world = "print('hello, world')"
    code_stderr = "import sys; print('oops', file=sys.stderr)"
    completion_samples = ({"text": "zi", "matches": {"zip"}},)
    complete_code_samples = ("1", "print('hello')", "def f(x):\n    return x\n\n")
    incomplete_code_samples = ("print('''hello", "def f(x):\n    x * 2")
    invalid_code_samples = ("import = 7q",)
    code_page_something = "zip?"
    code_generate_error = "raise ValueError('no')"
    code_execute_result = ({"code": "1 + 2 + 3", "result": "6"}, {"code": "[1]", "result": "[1]"})
    code_display_data = (
        {"code": "from IPython.display import HTML; display(HTML('<b>'))", "mime": "text/html"},
    )
    code_history_pattern = "1 + 2*"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "zip"
    code_clear_output = "from IPython.display import clear_output; clear_output()"

    def execute_helper(self, *arguments, **options):
        # The suite allows a message 0.1 s, which a loaded machine does not always manage.
        channel = self.kc.iopub_channel
        get = channel.get_msg
        with mock.patch.object(channel, "get_msg", lambda timeout: get(timeout=PATIENCE)):
            return super().execute_helper(*arguments, **options)
