import shutil

import pytest

from tests.signing import Keys


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    if shutil.which("ssh-keygen") is None:
        pytest.skip("OpenSSH is not installed")
    return Keys(tmp_path_factory.mktemp("keys"))
