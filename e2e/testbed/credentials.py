"""Throw-away certificates, the admin token, and kubeconfig files."""

import base64
import secrets

import trustme
import yaml

from .process import LOOPBACK

AGGREGATED_HOST = "karmada-aggregated-apiserver.karmada-system.svc"


class Credentials:
    """One authority and one serving certificate for every server of a bed."""

    def __init__(self, folder):
        folder.mkdir()
        self.dir = folder
        self.token = secrets.token_hex(16)
        self.token_file = folder / "tokens.csv"
        self.token_file.write_text(f"{self.token},admin,admin,system:masters\n")

        authority, proxy_authority = trustme.CA(), trustme.CA()
        self.ca = self._write("ca.crt", authority.cert_pem)
        self.ca_base64 = base64.b64encode(self.ca.read_bytes()).decode()
        self.cert, self.key = self._pair("tls", authority.issue_cert(LOOPBACK, "localhost", AGGREGATED_HOST))
        self.proxy_ca = self._write("proxy-ca.crt", proxy_authority.cert_pem)
        proxy = proxy_authority.issue_cert("front-proxy", common_name="front-proxy")
        self.proxy_cert, self.proxy_key = self._pair("proxy", proxy)
        self.signing_key = self._write("service-accounts.key", trustme.CA().private_key_pem)

    def kubeconfig(self, name, url, user):
        cluster = {"server": url, "certificate-authority-data": self.ca_base64}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
        path = self.dir / f"{name}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path

    def _pair(self, name, leaf):
        certificate = self._write(f"{name}.crt", leaf.cert_chain_pems[0])
        return certificate, self._write(f"{name}.key", leaf.private_key_pem)

    def _write(self, name, blob):
        blob.write_to_path(self.dir / name)
        return self.dir / name
