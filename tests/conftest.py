import os
from dataclasses import replace

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Start from nothing, and never touch the user's cache. The test processes share this one."""
    with pytest.MonkeyPatch.context() as patch:
        base = tmp_path_factory.getbasetemp()
        folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
        patch.setenv("STILLAIR_CACHE", str(folder))
        yield


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    """A cache that no other test writes to."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("STILLAIR_CACHE", str(folder))
    return folder


@pytest.fixture
def cache_without_results(request):
    """A cache with no trainings or tunings in it, which still shares the compiled kernels."""
    from stillair.base.cache import cache_folder

    shared = [cache_folder(section) for section in ("kernels", "traces")]
    folder = request.getfixturevalue("empty_cache")
    for section in shared:
        (folder / section.name).symlink_to(section)
    return folder


@pytest.fixture
def cache_trainings_apart(monkeypatch):
    """Call it with a name. No key sees a patched trainer, so others would be given its results."""
    from stillair.learn import cache

    key = cache.training_key

    def set_apart(name):
        monkeypatch.setattr(cache, "training_key", lambda *x, **y: name + key(*x, **y))

    return set_apart


@pytest.fixture
def short_trainings(monkeypatch, cache_trainings_apart):
    """Give the compensators a few unchecked updates, cached apart from real trainings."""
    from stillair.learn.trainers.compensators import trainer

    full = trainer.find_hyperparameters

    def short(law):
        sizes = {"rounds": 2, "episodes": 16, "updates": 4, "warm_up": 0, "actor_rate": 1e-4}
        return replace(full(law), **sizes)

    monkeypatch.setattr(trainer, "find_hyperparameters", short)
    monkeypatch.setattr(trainer, "_check", lambda *given: (given[-1], {}))
    cache_trainings_apart("short")
