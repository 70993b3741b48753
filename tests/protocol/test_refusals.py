"""A faulty protocol is refused before any job starts, with the key named."""

import pytest
from support.projects import TINY, write_study

from qreferee.claims.registry import parse_claim
from qreferee.errors import ProtocolError
from qreferee.protocol.loading import load_protocol
from qreferee.running.run import plan_run


def arm(name, **keys):
    return {"arms": TINY["arms"] | {name: TINY["arms"].get(name, {}) | keys}}


def claim(**keys):
    return {"claims": {"advantage": TINY["claims"]["advantage"] | keys}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": [1, 2]}, "unknown key 'seed'; did you mean 'seeds'"),
        ({"seeds": [1]}, "seeds: .*at least 2"),
        ({"seeds": [1, 1]}, "seeds: 1 is listed twice"),
        ({"seeds": [1, -2]}, "seeds.1: .*greater than or equal to 0"),
        ({"format": 2}, "format: .*1"),
        ({"question": None}, "question: this key is required"),
        ({"metric": "kappa"}, "metric: .*balanced_accuracy"),
        ({"metric": "rmse"}, "metric: rmse does not suit 'digits'"),
        ({"sweep": {"ranks": [4]}}, "sweep: unknown key 'ranks'; did you mean 'rank'"),
        ({"sweep": {"rank": [0]}}, "sweep.rank.0"),
        ({"sweep": {"rank": [True]}}, "'rank' needs a number"),
        ({"sweep": {"rank": [65]}}, "sweep.rank: 65 .* 64"),
        ({"parity": {"width": 18, "trails": 2}}, "parity: unknown key 'trails'; .* 'trials'"),
        ({"parity": {"width": 18, "trials": 0}}, "parity.trials"),
        ({"parity": {"width": 18, "trials": True}}, "'trials' needs a number"),
        ({"parity": {"width": 18, "max_width": 20}}, "either 'width' or 'max_width'"),
        ({"datasets": {"digits": {"source": "digit"}}}, "datasets.digits: .*'digits'"),
        ({"datasets": {"a b": {"source": "digits"}}}, "datasets.a b: a name has"),
        (arm("ising", n_qubit=3), "arms.ising: unknown key 'n_qubit'; did you mean 'n_qubits'"),
        (arm("ising", n_qubits=99), "arms.ising.n_qubits"),
        (arm("ising", coupling=float("nan")), "arms.ising.coupling"),
        (arm("ising", model="isling"), "unknown model 'isling'; did you mean 'ising'"),
        (arm("ising", search={"gain": {"low": 2, "high": 1}}), "arms.ising.search.gain"),
        (arm("ising", search={"gain": {"low": -1, "high": 1}}), "arms.ising.gain"),
        (arm("ising", gain=1, sweep={"gain": [1, 2]}), "'gain' may be fixed, swept or searched"),
        (arm("ising", only={"rank": [7]}), "arms.ising.only: unknown rank '7'"),
        (claim(kind="superior"), "unknown kind 'superior'; did you mean 'superiority'"),
        (claim(against=["rf"]), "claims.advantage.against: unknown arm 'rf'; did you mean 'rff'"),
        (claim(against=["ising"]), "cannot be its own rival"),
        (claim(min_effect=-0.1), "claims.advantage.min_effect"),
        (claim(minimum_effect=0.1), "did you mean 'min_effect'"),
    ],
)
def test_a_faulty_key_is_named(tmp_path, change, message):
    with pytest.raises(ProtocolError, match=message):
        plan_run(write_study(tmp_path, **change))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (arm("ising", n_qubits=4), "arms.ising breaks parity: it gives 30 columns"),
        (arm("rff", trials=1), "arms.rff.trials breaks parity"),
        (arm("rff", width=5), "arms.rff.width breaks parity"),
        (arm("ising", policy="optimised"), "claims.advantage.against: this breaks parity"),
        (arm("rff", model="rbf_svm"), "its 'role' is challenger"),
        (arm("rff", model="linear"), "arms.rff breaks parity: it gives 6 columns"),
        (
            {"parity": {"max_width": 20}} | arm("ising", n_qubits=4),
            "30 columns, but parity.max_width is 20",
        ),
    ],
)
def test_broken_parity_is_refused(tmp_path, change, message):
    with pytest.raises(ProtocolError, match=message):
        plan_run(write_study(tmp_path, **change))


def test_a_naive_arm_may_break_parity(tmp_path):
    protocol = load_protocol(write_study(tmp_path, **arm("rff", trials=1, width=5, naive=True)))
    (variant,) = protocol.variants("digits", "rff")
    assert (variant.trials, variant.width) == (1, 5)


LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 8)}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"format: 1\nseeds: [1, 2]\nseeds: [3, 4]\n", 'line 3: repeated key "seeds"'),
        (b"arms:\n  a: {gain: 1, gain: 2}\n", 'line 2: repeated key "gain"'),
        (b"format: 1\nFormat: 1\n", "'format' is repeated"),
        (b"format: 1\n\tseeds: 2\n", "line 2"),
        (b"", "must hold keys and values"),
        (b"- 1\n", "must hold keys and values"),
        (b"question: caf\xe9\n", "UTF-8"),
        (b"x: !!python/object/apply:os.getcwd []\n", "line 1"),
        (b"x: " + b"[" * 600, "nested more than"),
        (b"x: &loop [*loop]\n", "nested more than"),
        (LAUGHS.encode(), "expands to more than"),
        (b"#" * 600_000, "larger than"),
    ],
    ids=range(12),
)
def test_a_malformed_file_is_explained(tmp_path, text, message):
    study = write_study(tmp_path)
    study.protocol.write_bytes(text)
    with pytest.raises(ProtocolError, match=message):
        load_protocol(study)


@pytest.mark.parametrize(
    ("kind", "key", "value", "others"),
    [
        ("crossover", "devices", "ascella", {"multiply_adds_per_second": 1e9}),
        ("channel_stress", "channels", "dephasing", {"arm": "a", "against": "b"}),
        ("operating_point", "along", "c", {"arm": "a", "against": "b"}),
    ],
)
def test_one_name_stands_for_a_list_of_one(kind, key, value, others):
    assert getattr(parse_claim({"kind": kind, key: value} | others), key) == [value]
