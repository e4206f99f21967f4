"""A real Prometheus on loopback."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import requests
import yaml

from .process import LOOPBACK, Process, flags, free_port
from .programs import program

BASIC_AUTH = "reader", "password"
_PASSWORD_BCRYPT = "$2b$04$Hc6/1DwL12tC7wtBA3xjVu7Y3A1GQ4gz53UNaf7k/MV.bym5fbAP."


@dataclass(frozen=True)
class Target:
    """`address` is host:port. `labels` are added to every series. `is_down` excuses a failed scrape."""

    address: str
    labels: dict = field(default_factory=dict)
    path: str = "/metrics"
    is_down: Callable[[], bool] = lambda: False


def secured(credentials, *, client_certificates=False, basic_auth=False):
    """Keyword arguments for a Prometheus behind TLS. The serving certificate is a valid client's too."""
    tls = {"cert_file": str(credentials.cert), "key_file": str(credentials.key)}
    web_config, client = {"tls_server_config": tls}, {"verify": str(credentials.ca)}
    if client_certificates:
        client["cert"] = tls["cert_file"], tls["key_file"]
        tls.update(client_auth_type="RequireAndVerifyClientCert", client_ca_file=str(credentials.ca))
    if basic_auth:
        client["auth"] = BASIC_AUTH
        web_config["basic_auth_users"] = {BASIC_AUTH[0]: _PASSWORD_BCRYPT}
    return {"web_config": web_config, "client": client}


class Prometheus:
    """Scrapes each target every second, as a job of its own. Also a context manager.

    `web_config` is the content of Prometheus's web configuration file. With it, `client` gives the
    `requests` options (verify, cert, auth) that this class needs for its own calls.
    """

    def __init__(self, folder, targets, *, web_config=None, client=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.dir = folder
        self.targets = list(targets)
        self.frozen = False
        self._session = requests.Session()
        self._session.trust_env = False
        self._client = client or {}
        listen = f"{LOOPBACK}:{free_port()}"
        self.url = f"{'https' if 'tls_server_config' in (web_config or {}) else 'http'}://{listen}"
        (folder / "web.yaml").write_text(yaml.safe_dump(web_config or {}))
        options = {
            "config.file": folder / "prometheus.yaml",
            "web.config.file": folder / "web.yaml",
            "web.listen-address": listen,
            "storage.tsdb.path": folder / "data",
        }
        command = [program("prometheus"), *flags(options), "--web.enable-admin-api"]
        self.process = Process(command, folder / "prometheus.log")

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    @property
    def scraping(self):
        return self.process.running and not self.frozen

    def start(self, *, wait=True):
        """Starts on the same port as before, and returns once every target has been scraped."""
        if not self.scraping:
            self.stop()
            # A series that ended meanwhile has no staleness marker, and would answer for five minutes.
            shutil.rmtree(self.dir / "data", ignore_errors=True)
            self._launch(self.targets)
        if wait:
            self.wait_for_scrape()
        return self

    def stop(self):
        self.process.stop()
        self._session.close()
        self.frozen = False

    def freeze(self):
        """Stops scraping but keeps answering, from samples that grow old. `start` ends it."""
        self.stop()
        self._launch([])
        self.frozen = True
        self.process.wait_until(lambda: self._call("GET", "/-/ready"))

    def query(self, promql):
        """An instant query, as a list of (labels, value)."""
        result = self._call("POST", "/api/v1/query", data={"query": promql}).json()["data"]["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def wait_for_scrape(self):
        """Returns once every target has a successful scrape that began after this call."""
        fresh = f"timestamp(up) > {time.time()}"

        def scraped():
            up = {labels["job"]: value for labels, value in self.query(f"up and {fresh}")}
            return all(up[_job_name(n)] or target.is_down() for n, target in enumerate(self.targets, 1))

        self.process.wait_until(scraped)

    def forget(self, before):
        """Drops the samples up to a Unix time, so that no range query reaches back to them."""
        everything = {"match[]": '{job!=""}', "end": before}
        self._call("POST", "/api/v1/admin/tsdb/delete_series", params=everything)

    def _launch(self, targets):
        jobs = [_job(number, target) for number, target in enumerate(targets, 1)]
        config = {"global": {"scrape_interval": "1s", "scrape_timeout": "1s"}, "scrape_configs": jobs}
        (self.dir / "prometheus.yaml").write_text(yaml.safe_dump(config))
        self.process.start()

    def _call(self, method, path, **options):
        response = self._session.request(method, self.url + path, timeout=30, **self._client, **options)
        if not response.ok:
            raise requests.HTTPError(f"{response.status_code} from {self.url}{path}: {response.text}")
        return response


def _job_name(number):
    return f"target{number}"


def _job(number, target):
    return {
        "job_name": _job_name(number),
        "metrics_path": target.path,
        "honor_labels": True,  # One endpoint speaks for many node-exporters, each with its own `instance`.
        "static_configs": [{"targets": [target.address], "labels": dict(target.labels)}],
    }
