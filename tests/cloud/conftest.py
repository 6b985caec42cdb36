import pytest

from harness import clouds


@pytest.fixture
def cloud(name, scratch):
    """A fake whose machines do not boot, its user, and an image of the cloud's own."""
    with clouds.fake_cloud(name, scratch) as (fake, cod):
        yield fake, cod, fake.add_image()
