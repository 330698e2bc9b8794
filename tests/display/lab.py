"""A JupyterLab server of the test's own, on loopback, with a browser page that drives it."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


@contextmanager
def serve(home, root):
    """Serves the notebooks in `root`, and gives the address with its token."""
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "JUPYTER_TOKEN": secrets.token_hex(16),
        "JUPYTER_PATH": str(home / "share/jupyter"),
        "IPYTHONDIR": str(home / "ipython"),
        **{f"JUPYTER_{kind}_DIR": str(home / kind) for kind in ("CONFIG", "DATA", "RUNTIME")},
    }
    for plugin, values in SETTINGS.items():
        path = home / f"CONFIG/lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    install = [sys.executable, "-m", "sporeling", "kernel", "install", "--prefix", home]
    subprocess.run(install, env=environment, check=True)
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=root, env=environment) as server:
        try:
            # The server writes this page after the record of where it listens.
            while not list(home.glob("RUNTIME/jpserver-*-open.html")):
                assert server.poll() is None, "JupyterLab did not start"
                time.sleep(0.1)
            record = json.loads((home / f"RUNTIME/jpserver-{server.pid}.json").read_text())
            yield f"http://127.0.0.1:{record['port']}/lab/tree/{{}}?reset&token={record['token']}"
        finally:
            server.terminate()


class Notebook:
    def __init__(self, page, address):
        self.page = page
        page.set_default_timeout(90_000)
        page.goto(address)
        page.locator(".jp-Notebook .jp-Cell").first.wait_for()
        page.evaluate("jupyterapp.restored.then(() => null)")

    def command(self, name, **arguments):
        run = "([name, options]) => jupyterapp.commands.execute(name, options).then(() => null)"
        self.page.evaluate(run, [name, arguments])

    def run_all(self):
        self.page.wait_for_function(
            "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self.command("notebook:run-all-cells")

    def use_theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.locator(f"body[data-jp-theme-name='JupyterLab {name}']").wait_for(
            state="attached"
        )
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    @property
    def cards(self):
        return self.page.locator(".jp-OutputArea .sporeling")

    @property
    def errors(self):
        kinds = ("stderr", "error")
        selector = ", ".join(f"[data-mime-type='application/vnd.jupyter.{k}']" for k in kinds)
        return self.page.locator(selector).all_inner_texts()
