"""What users stored with a release opens, whole, in this one."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import islands
from islands.inputs.code.fingerprint import PYTHON, fingerprint
from islands.inputs.code.python_files import run_file
from islands.outputs import members
from islands.outputs.directory import load

RELEASED = Path(__file__).parent / "released"
CODE = RELEASED / "users_code.py"
WRITTEN_BY = "3.11"  # bytecode, and so a stored function, belongs to one minor version of Python


def each(pattern):
    paths = sorted(RELEASED.glob(pattern))
    assert paths
    return pytest.mark.parametrize("stored", paths, ids=lambda p: str(p.relative_to(RELEASED)))


def result_of(run):
    return json.loads((run / "result.json").read_text())


def predictions_in(release, name):
    return json.loads((release / "predictions.json").read_text())[name]


def code_for(run):
    if "code" not in load(run).checkpoint.plan.data:
        return None
    if PYTHON != WRITTEN_BY:
        pytest.skip(f"its code can be checked only under Python {WRITTEN_BY}")
    return str(CODE)


@each("*/runs/*")
def test_a_run_is_shown_exported_and_reported(stored, command):
    run, expected = shutil.copytree(stored, "run"), result_of(stored)
    shown = command("status", run, "--json").json
    assert (shown["front"], shown["kind"]) == (expected["front"], load(stored).checkpoint.plan.kind)
    format = "python" if "variables" in expected else "asm"
    assert expected["best"]["program"].split()[-1] in command(
        "export", run, "--format", format
    ).stdout.replace("np.", "").replace("own_", "")
    command("report", run)
    assert "<svg" in Path(run, "report.html").read_text(encoding="utf-8")


@each("*/runs/[!m]*")
def test_a_run_predicts_what_it_did(stored, command):
    release, options = stored.parent.parent, []
    if "own_operators" in result_of(stored):
        options = ["--code", code_for(stored)]
    lines = command("predict", stored, release / "inputs.csv", *options).stdout.splitlines()
    predicted = [float(line.rpartition(",")[2]) for line in lines[1:]]
    assert predicted == pytest.approx(predictions_in(release, stored.name), rel=1e-11, abs=1e-300)


@each("*/runs/*")
def test_a_run_resumes_and_gets_no_worse(stored):
    run = Path(shutil.copytree(stored, "run"))
    result = islands.resume(run, epochs=3, workers=1, code=code_for(stored))
    assert result.epochs == result_of(stored)["epochs"] + 3
    before, after = (min(row["loss"] for row in members.raw_front(load(r))) for r in (stored, run))
    assert after <= before
    assert result.best.loss <= 2 * result_of(stored)["best"]["loss"]


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@each("*/*.pickle")
def test_a_pickled_estimator_predicts_what_it_did_and_fits_again(stored):
    if "operator" in stored.name and PYTHON != WRITTEN_BY:
        pytest.skip("it holds bytecode")
    model, inputs = pickle.loads(stored.read_bytes()), pd.read_csv(stored.parent / "inputs.csv")
    inputs = inputs if hasattr(model, "feature_names_in_") else inputs.to_numpy()
    expected = predictions_in(stored.parent, stored.stem)
    assert model.predict(inputs) == pytest.approx(expected, rel=1e-11, abs=1e-300)
    assert model.latex() and model.export("c")
    target = np.round(expected) if model.loss == "logistic" else expected
    assert model.fit(inputs, target).score(inputs, target) > 0.8


@each(f"*/fingerprints-{PYTHON}.json")
def test_unchanged_code_keeps_its_fingerprint(stored):
    code, expected = run_file(CODE), json.loads(stored.read_text())
    assert {name: fingerprint(code[name]) for name in expected} == expected
