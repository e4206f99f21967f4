"""Converts the policies in a set of files."""

from smartprop.api.propagation import MANAGED_LABEL
from smartprop.cluster.snapshot import Snapshot
from smartprop.offline.convert.twin import Conversion, twin_of
from smartprop.sources.files.documents import Document
from smartprop.sources.files.manifests import Manifests
from smartprop.workloads.custom.templates import mapping_at


def is_generated(document: Document) -> bool:
    return MANAGED_LABEL.items() <= mapping_at(document.body, "metadata", "labels").items()


def convert_all(manifests: Manifests, namespace: str, known: Snapshot) -> list[tuple[Document, Conversion]]:
    theirs = (each for each in manifests.karmada_policies if not is_generated(each))
    return [(each, twin_of(each, namespace, known)) for each in theirs]


def notes_on(document: Document, conversion: Conversion) -> list[str]:
    return [
        f"{'warning' if change.breaks else 'note'}: {document.title}: {change.text}."
        for change in conversion.changes
    ]
