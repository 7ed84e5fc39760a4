import pytest

from tests.support.daemon import install_dials


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture(scope="session")
def dials(tmp_path_factory):
    return install_dials(tmp_path_factory.mktemp("site"))
