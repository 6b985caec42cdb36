import pytest

from harness import clouds
from harness.cod import Cod


@pytest.fixture(scope="module")
def toured(request, module_scratch):
    """The fake of the module's CLOUD, after cod has made every kind of call to it under the real host names."""
    Cod(module_scratch).build("--provider", request.module.CLOUD)
    with clouds.fake_cloud(request.module.CLOUD, module_scratch) as (fake, cod), clouds.under_real_names(fake, cod):
        clouds.tour(fake, cod)
        yield fake
