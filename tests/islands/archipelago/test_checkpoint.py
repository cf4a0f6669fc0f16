import json

import msgpack
import pytest

import islands
from islands.archipelago.checkpoint import FORMAT, seal
from islands.kinds.registry import BUILT_IN
from islands.outputs import members
from islands.outputs.directory import ARRAYS, CHECKPOINT, load
from islands_engine.errors import InputError
from tests.fuzzing import STORED, copy_of, damage, mutate_values, seeds

each_stored_run = pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)


def test_each_kind_of_program_has_a_stored_run_in_this_format():
    current = [path for path in STORED if path.parent.name == f"format-{FORMAT}"]
    # A fitness breeds formulas, and its run resumes only under the Python that began it.
    assert {load(path).checkpoint.plan.kind for path in current} == set(BUILT_IN) - {"fitness"}


@each_stored_run
def test_a_stored_run_resumes_and_gets_no_worse(stored):
    before = load(stored)
    result = islands.resume(run := copy_of(stored), epochs=3, workers=1)
    assert result.epochs == before.checkpoint.state.progress.epochs + 3
    losses = [min(row["loss"] for row in members.raw_front(each)) for each in (before, load(run))]
    assert losses[1] <= losses[0]


@each_stored_run
@pytest.mark.parametrize("name", [CHECKPOINT, ARRAYS])
def test_a_damaged_file_is_refused_unless_the_damage_means_nothing(stored, name):
    run, good, expected = copy_of(stored), (stored / name).read_bytes(), load(stored)
    refused = 0
    for seed, rng in seeds(100):
        (run / name).write_bytes(damage(good, rng) if seed else b"")
        try:
            found = load(run)
        except InputError as error:
            assert name in str(error) and len(str(error)) < 400, seed
            refused += 1
        else:
            assert found.checkpoint == expected.checkpoint, seed
            for key, value in expected.spec.data.items():
                assert not hasattr(value, "shape") or (found.spec.data[key] == value).all(), seed
    assert refused > 50


@each_stored_run
def test_a_body_with_a_right_checksum_is_refused_or_runs(stored):
    body = msgpack.unpackb((stored / CHECKPOINT).read_bytes())["body"]
    faults, resumed, refused = [], 0, 0
    for seed, rng in seeds(60):
        change = mutate_values(plain := msgpack.unpackb(body, strict_map_key=False), rng)
        ((run := copy_of(stored)) / CHECKPOINT).write_bytes(seal(msgpack.packb(plain)))
        try:
            try:
                found = load(run)
            except InputError:
                refused += 1
                continue
            views = [members.raw_front, members.record_holders, members.history]
            json.dumps([view(found) for view in views], allow_nan=False)
            islands.resume(run, epochs=2, time=1, workers=1)
            assert load(run).damage is None
            resumed += 1
        except Exception as error:
            faults.append(f"{seed}: {change}: {error!r:.120}")
    assert not faults, "\n".join(faults)
    assert min(resumed, refused) > 5
