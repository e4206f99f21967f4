"""The operator's log, as text or as one JSON object a line."""

import logging

from pythonjsonlogger.json import JsonFormatter


def start_logging(as_json: bool) -> None:
    handler = logging.StreamHandler()
    if as_json:
        names = {"levelname": "level", "name": "logger", "exc_info": "exception"}
        handler.setFormatter(
            JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp="time")
        )
    logging.basicConfig(
        level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s", handlers=[handler]
    )
    logging.captureWarnings(True)
    # Their messages can quote requests and credentials. We report each failure in our own words.
    for library in ("kopf", "kubernetes", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
