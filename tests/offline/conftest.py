from tests.cli.conftest import untrained as untrained
