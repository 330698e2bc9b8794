"""The logger that programs import as `from mindspore import log as logger`.

It writes to standard error. `GLOG_v`, from 0 for `debug` to 4 for `critical`, sets the least level
that is shown; by default that is 2, for `warning`.
"""

import logging
import os

__all__ = ["critical", "debug", "error", "get_level", "info", "warning"]

_LEVELS = {str(number): 10 * (number + 1) for number in range(5)}

_logger = logging.getLogger("sporeling")
_logger.setLevel(_LEVELS.get(os.environ.get("GLOG_v", ""), logging.WARNING))  # noqa: SIM112
_logger.propagate = False
_handler = logging.StreamHandler()
_handler.setFormatter(logging.Formatter("[%(levelname)s] %(filename)s:%(lineno)d: %(message)s"))
_logger.addHandler(_handler)

debug, info, warning = _logger.debug, _logger.info, _logger.warning
error, critical = _logger.error, _logger.critical


def get_level() -> str:
    """The least level that is shown, as `GLOG_v` spells it."""
    return str(_logger.level // 10 - 1)
