import pytest

from tests.serve.served import serving


@pytest.fixture
def api(bd):
    """A client of a server on the project `bd`."""
    with serving(bd) as client:
        yield client
