"""Stores, under tests/released/, what users may keep from this release: runs and estimators.

Run it once for each release, with that release installed. With `--fingerprints` it only adds the
fingerprints that this Python gives, so run that under each supported Python.
"""

import contextlib
import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import islands
from islands.api.predicting import predict_table
from islands.inputs.code.fingerprint import PYTHON, fingerprint
from islands.inputs.code.python_files import run_file
from islands.inputs.table.opening import open_table
from islands.outputs.formulas.formula import Formula

RELEASED = Path(__file__).resolve().parent.parent / "tests" / "released"
CODE = "../../users_code.py"
FUNCTIONS = ("fitness", "gauss", "ramp", "pinball", "spring", "importing")
SMALL = {"pool_size": 6, "feed": 3, "batch": 16}
BRIEF = SMALL | {"first_epoch": 3e5, "longest_epoch": 3e5}

_rng = np.random.default_rng(0)
T, X = _rng.uniform(0.5, 3, (2, 30)).round(3)
Y = (4.2 * X * np.exp(-0.3 * T) + _rng.normal(0, 0.05, 30)).round(3)
INPUTS = pd.DataFrame({"t": T, "x": X})
TABLE = INPUTS.assign(y=Y)
YES = np.where(X - T + _rng.normal(0, 0.5, 30) > 0, "yes", "no")

RUNS = {
    "plain": {"problem": TABLE, "test": 0.2, "guess": "2*x"},
    "form": {"problem": TABLE, "form": "a*exp(-f(t))*g(x) + 0.5", "rising": "x"},
    "logistic": {"problem": INPUTS.assign(y=YES), "loss": "logistic"},
    "units": {"problem": TABLE.assign(dy=0.05), "units": "t=s,x=m,y=m", "sigma": "dy"},
    "huber": {"problem": TABLE.assign(w=T), "weights": "w", "loss": "huber"},
    "operators": {
        "problem": TABLE,
        "operators": f"add,mul,{CODE}:gauss,{CODE}:ramp",
        "loss": f"{CODE}:pinball",
    },
    "fitness": {"fitness": f"{CODE}:fitness", "variables": "x", "set": SMALL, "epochs": 40},
    "machine-code": {"problem": "count-3", "set": BRIEF | {"litter": 4}},
}


def write_runs(code):
    for name, options in RUNS.items():
        common = {"max_size": 20, "seed": 1, "epochs": 4, "stop_at": "never", "set": BRIEF}
        result = islands.run(**common | options, islands=4, workers=1, out=name)
        if "variables" in result:
            formula = Formula.of(result, result.best, code)
            yield name, predict_table(formula, open_table(INPUTS, None)[1]).tolist()
        Path(name, "checkpoint.previous.msgpack").unlink(missing_ok=True)


def write_estimators(code):
    own = ["add", "mul", code["gauss"]]
    for name, (options, inputs, target) in {
        "estimator": ({"units": {"t": "s", "x": "m", "y": "m"}}, INPUTS, Y),
        "estimator-array": ({}, INPUTS.to_numpy(), Y),
        "estimator-logistic": ({"loss": "logistic"}, INPUTS, YES),
        "estimator-operator": ({"operators": own}, INPUTS, Y),
    }.items():
        model = islands.SymbolicRegressor(epochs=5, random_state=0, **options).fit(inputs, target)
        # The fitted model holds its operators by value; the parameter would need their file.
        model.set_params(operators=None)
        Path(f"{name}.pickle").write_bytes(pickle.dumps(model))
        yield name, model.predict(inputs).tolist()


def main():
    (folder := RELEASED / islands.__version__).mkdir(exist_ok=True)
    with contextlib.chdir(RELEASED):  # so that no path of this machine is stored
        code = run_file(Path("users_code.py"))
    prints = {name: fingerprint(code[name]) for name in FUNCTIONS}
    (folder / f"fingerprints-{PYTHON}.json").write_text(
        json.dumps(prints, indent=1) + "\n", encoding="utf-8"
    )
    if "--fingerprints" in sys.argv:
        return
    shutil.rmtree(folder / "runs", ignore_errors=True)
    (folder / "runs").mkdir()
    with contextlib.chdir(folder / "runs"):
        predictions = dict(write_runs(code))
    with contextlib.chdir(folder):
        predictions |= write_estimators(code)
    INPUTS.to_csv(folder / "inputs.csv", index=False)
    (folder / "predictions.json").write_text(json.dumps(predictions) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
