import pytest

from tests.fused.fitting import fused_of


@pytest.fixture(scope="session")
def fused(city):
    return fused_of(city)
