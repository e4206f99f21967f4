"""The operator's log, as text or as one JSON object a line."""

import logging

from pythonjsonlogger.json import JsonFormatter

from smartprop.api.terminal import inert


class _InertFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return inert(super().format(record))


def start_logging(as_json: bool) -> None:
    handler = logging.StreamHandler()
    if as_json:
        names = {"levelname": "level", "name": "logger", "exc_info": "exception"}
        handler.setFormatter(
            JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp="time")
        )
    else:
        handler.setFormatter(_InertFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    # Their messages can quote requests and credentials. We report each failure in our own words.
    for library in ("kubernetes", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
