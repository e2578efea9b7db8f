import pytest

from tests.postgres import join


@pytest.fixture
def url(postgres):
    return postgres.url()


@pytest.fixture
def pair(team, url):
    return join(team, "ana", url), join(team, "ben", url)
