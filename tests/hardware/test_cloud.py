"""The real Perceval client against a server on loopback, through each way that a job can fail."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from qreferee.commands.submit import settle
from qreferee.errors import ArtifactError
from qreferee.hardware.acquisition import acquired, measurement
from qreferee.hardware.agreement import total_variation
from qreferee.hardware.go_ahead import GoAhead, checked_address, granting
from qreferee.hardware.journal import Journal
from qreferee.hardware.order import Order
from qreferee.hardware.request import Request, Trajectory
from qreferee.hardware.service import DeviceError
from qreferee.simulators.photonic.member import haar_unitaries, simulate_phases
from qreferee.store.counts import count_files
from qreferee.store.layout import Study

SHOTS = 10**6
ORDER = Order(["sim:slos"], ["open_loop"], 1000, SHOTS, 4, 0, False, {})


def request_for(modes=4, depth=1, steps=10, samples=1000):
    rng = np.random.default_rng(0)
    unitaries = haar_unitaries(rng, depth + 1, modes)
    trajectory = Trajectory.as_sent(unitaries, 2, rng.uniform(-20, 20, (steps, depth * modes)))
    return Request("sim:slos", trajectory, samples, SHOTS)


REQUEST = request_for()


@pytest.fixture
def mock(cloud):
    """The mock's module, which loads Perceval, and so waits for `cloud` to set its folder."""
    from support import cloud

    return cloud


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path, "paid")


@pytest.fixture
def buy(study, cloud):
    def buy(request=REQUEST, order=ORDER, budget=100 * SHOTS, wait=20, url=cloud.url):
        with granting(study, GoAhead(url, budget, wait)), acquired(study, order, [request]) as kept:
            return measurement(kept, request)

    return buy


@pytest.fixture
def fails(buy, mock):
    def fails(match, **options):
        with pytest.raises(DeviceError, match=match) as caught:
            buy(**options)
        assert mock.TOKEN.lower() not in str(caught.value).lower()
        assert "\x1b" not in str(caught.value)

    return fails


@pytest.fixture(autouse=True)
def token_is_nowhere(tmp_path, capfd, mock):
    yield
    files = (path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for data in ("".join(capfd.readouterr()).encode(), *files):
        assert mock.TOKEN.encode() not in data


def open_job(study):
    (attempt,) = (attempt for attempt in Journal(study.counts).attempts if attempt.is_open)
    return attempt.name


def test_perceval_runs_the_circuit_that_the_simulator_does(buy, cloud):
    # Past ten phases, their names no longer sort in their order.
    request = request_for(modes=6, depth=2, steps=5, samples=SHOTS)
    found, sent = buy(request), request.trajectory
    exact = simulate_phases(sent.interferometers, sent.phases, 2)
    assert total_variation(found.kept, exact.probabilities).max() < 0.004
    np.testing.assert_allclose(found.kept.sum(axis=1) / SHOTS, exact.kept, atol=0.003)
    assert (cloud.sizes, found.events, found.addresses) == ([4, 1], 5 * SHOTS, {cloud.url})


def test_counts_are_reused_whatever_the_chunks_and_with_no_go_ahead(buy, study, cloud):
    first, calls = buy(), len(cloud.calls)
    with acquired(study, replace(ORDER, steps_per_job=3), [REQUEST]) as journal:
        np.testing.assert_array_equal(measurement(journal, REQUEST).kept, first.kept)
    assert len(cloud.calls) == calls
    assert journal.charged == cloud.shots == 10 * SHOTS


def test_counts_serve_only_the_address_that_they_came_from(buy, fails, cloud):
    first, calls = buy(), len(cloud.calls)
    fails("cannot stand for", url=f"{cloud.url}/other")
    np.testing.assert_array_equal(buy().kept, first.kept)
    assert len(cloud.calls) == calls


def test_an_address_that_holds_the_token_is_not_stored(fails, cloud, mock):
    fails("must hold no token", url=f"{cloud.url}/{mock.TOKEN}")
    assert not cloud.calls


def test_a_go_ahead_is_for_one_study_in_one_folder(study, cloud, tmp_path):
    for other in (Study(tmp_path, "other"), Study(tmp_path / "copy", "paid")):
        with (
            granting(other, GoAhead(cloud.url, 100 * SHOTS, 1)),
            pytest.raises(DeviceError, match="3 jobs and up to 10,000,000 shots"),
            acquired(study, ORDER, [REQUEST]),
        ):
            pass
    assert not cloud.calls
    assert not study.counts.exists()


@pytest.mark.parametrize(("token", "message"), [("", "no token"), ("a\nb", "characters")])
def test_no_token(token, message, fails, cloud, monkeypatch):
    monkeypatch.setenv("PCVL_CLOUD_TOKEN", token)
    fails(message)
    assert not cloud.calls


def test_a_refused_token_costs_nothing(fails, study, cloud, monkeypatch):
    monkeypatch.setenv("PCVL_CLOUD_TOKEN", "stale")
    fails(r"\(HTTP 401\): Invalid or expired job token. Check PCVL_CLOUD_TOKEN")
    assert not cloud.jobs
    assert not study.counts.exists()


@pytest.mark.parametrize("code", [401, 403, 422])
def test_a_refused_job_is_not_charged(code, buy, fails, cloud, mock):
    cloud.fates = [mock.Fate(code, created=False)]
    fails(str(code))
    buy(budget=10 * SHOTS)
    assert cloud.sizes == [4, 4, 2]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (401, "Not enough credits"),
        (403, "Platform sim:slos is locked, please upgrade your offer to use it"),
        (400, "Max shots must less than or equal to 1000"),
        (400, "Create job disabled, Platform in retired status"),
        (400, "Command 'sample_count' is not available on platform 'sim:slos'"),
    ],
)
def test_a_definite_refusal_is_quoted_and_leaves_nothing_to_settle(
    code, reason, fails, study, cloud, mock
):
    cloud.fates = [mock.Fate(code, created=False, error=reason)]
    fails(rf"\(HTTP {code}\): {reason}\.$")
    journal = Journal(study.counts)
    assert (journal.charged, [attempt.state for attempt in journal.attempts]) == (0, ["refused"])


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (400, "Cannot create more than 3 jobs"),
        (401, "Not enough credits: all remaining credits are reserved by waiting or running jobs"),
    ],
)
def test_a_refusal_for_want_of_room_is_waited_out(code, reason, buy, cloud, mock):
    cloud.fates = [mock.Fate(code, created=False, error=reason)] * 2
    buy(budget=10 * SHOTS)
    assert cloud.sizes == [4, 4, 2]


def test_nothing_is_sent_while_the_queue_is_known_to_be_full(buy, fails, study, cloud):
    cloud.queued = [3]
    fails("queue .* is full.*Submit again later", wait=0.05)
    assert not cloud.jobs and not study.counts.exists()
    cloud.queued = [3, 3, None]
    buy(budget=10 * SHOTS)
    assert cloud.sizes == [4, 4, 2]


def test_a_null_status_does_not_stop_the_polling(buy, cloud, mock):
    cloud.fates = [mock.Fate(statuses=(None, "running", None, "completed"))]
    assert buy(budget=10 * SHOTS).kept.any(axis=1).all()


def test_a_400_that_names_a_job_is_followed(buy, cloud, mock):
    cloud.fates = [mock.Fate(400)]
    assert buy().kept.any(axis=1).all()
    assert cloud.sizes == [4, 4, 2]


@pytest.mark.parametrize(
    "fate", [{"code": 400}, {"code": 500}, {"code": 200}, {"code": None}, {"stalls": True}], ids=str
)
def test_an_ambiguous_reply_is_never_sent_again(fate, buy, fails, study, cloud, mock, monkeypatch):
    cloud.fates = [mock.Fate(tells_id=False, **fate)]
    with monkeypatch.context() as patch:
        patch.setattr("qreferee.hardware.cloud._REQUEST_SECONDS", 1)
        fails("may or may not exist")
    fails("may or may not exist")
    assert [job["job_name"] for job in cloud.jobs.values()] == [open_job(study)]
    settle(study, open_job(study), "job-0", False, False)
    buy(budget=10 * SHOTS)
    assert cloud.sizes == [4, 4, 2]


def test_a_400_that_created_nothing_is_settled_as_free(buy, fails, study, cloud, mock):
    cloud.fates = [mock.Fate(400, created=False)]
    fails(r"Bearer \[token\]")
    assert Journal(study.counts).charged == 4 * SHOTS
    settle(study, open_job(study), None, True, False)
    buy(budget=10 * SHOTS)
    assert cloud.sizes == [4, 4, 2]


def test_429_is_waited_out(buy, cloud, mock):
    busy = mock.Fate(429, created=False)
    cloud.fates = [busy, busy, mock.Fate(statuses=(*[429] * 6, 503, "running", "completed"))]
    buy(budget=10 * SHOTS)
    assert cloud.sizes == [4, 4, 2]


def test_429_without_end_stops_uncharged(fails, study, cloud, mock):
    cloud.fates = [mock.Fate(429, created=False)] * 50
    fails("429.*Submit again later", wait=0.1)
    assert Journal(study.counts).charged == 0


def test_a_cancelled_job_keeps_its_steps_and_only_the_rest_are_asked_for(buy, cloud, mock):
    cloud.fates = [mock.Fate(statuses=("running", "canceled"), edit=lambda found: found[:3])]
    assert buy().kept.any(axis=1).all()
    assert cloud.sizes == [4, 4, 3]
    resent = cloud.jobs["job-1"]["payload"]["iterator"][0]["circuit_params"]
    assert list(resent.values()) == REQUEST.trajectory.phases[3].tolist()


def test_a_job_that_fails_outright_is_not_retried_unasked(buy, fails, cloud, mock):
    cloud.fates = [mock.Fate(statuses=("error",), edit=lambda _: None)]
    fails("ended as 'error'.*no results")
    assert cloud.sizes == [4]
    buy()
    assert cloud.sizes == [4, 4, 4, 2]


@pytest.mark.parametrize("status", ["pondering", "waiting", "suspended", 429])
def test_a_job_that_never_ends_times_out_and_is_resumed(status, buy, fails, cloud, mock):
    cloud.fates = [mock.Fate(statuses=(status,))]
    fails(f"did not end within 0.1 s.*{status}", wait=0.1)
    cloud.jobs["job-0"]["statuses"] = ["completed"]
    buy(budget=10 * SHOTS)
    assert cloud.sizes == [4, 4, 2]


def test_a_job_is_resumed_only_where_it_was_sent(fails, cloud, mock):
    cloud.fates = [mock.Fate(statuses=("waiting",))]
    fails("did not end", wait=0)
    calls = len(cloud.calls)
    fails("not to this address", url=f"{cloud.url}/other")
    assert len(cloud.calls) == calls


def test_an_empty_histogram_is_missing_and_not_bought_again(buy, cloud, mock):
    cloud.fates = [mock.Fate(edit=lambda found: [entry | {"results": {}} for entry in found])]
    assert buy().kept.any(axis=1).tolist() == [False] * 4 + [True] * 6
    assert cloud.sizes == [4, 4, 2]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda found: found[::-1], "other phases"),
        (lambda found: found * 2, "8 results for 4 steps"),
        (lambda found: [entry | {"results": "none"} for entry in found], "unreadably"),
        (lambda _: None, "no results yet"),
    ],
)
def test_results_that_do_not_answer_the_request(edit, message, buy, fails, study, cloud, mock):
    cloud.fates = [mock.Fate(edit=edit)]
    fails(message)
    with pytest.raises(DeviceError, match="was created"):
        settle(study, open_job(study), None, True, False)
    settle(study, open_job(study), None, False, True)
    fails("--shot-budget 14000000 ", budget=10 * SHOTS)
    buy(budget=14 * SHOTS)


def test_the_budget_holds_before_the_first_job_and_over_retries_and_restarts(fails, cloud, mock):
    fails("too small", budget=10 * SHOTS - 1)
    assert not cloud.calls
    cloud.fates = [mock.Fate(statuses=("canceled",), edit=lambda found: found[:1])] * 9
    for _ in range(2):
        fails("asked for 8,000,000 so far", budget=15 * SHOTS)
    assert cloud.shots == 8 * SHOTS


def test_jobs_that_run_side_by_side_share_one_budget(study, cloud):
    def acquire(request):
        with acquired(study, ORDER, [request]):
            pass

    with granting(study, GoAhead(cloud.url, 15 * SHOTS, 20)), ThreadPoolExecutor() as threads:
        tasks = [threads.submit(acquire, r) for r in (REQUEST, replace(REQUEST, samples=9))]
        assert sorted(isinstance(task.exception(), DeviceError) for task in tasks) == [False, True]
    assert cloud.shots == 10 * SHOTS


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        ({"available_commands": ["probs"]}, "does not offer sample_count"),
        ({"constraints": {"max_mode_count": 3}}, "Circuit too big"),
    ],
)
def test_a_platform_that_cannot_run_the_arm(specs, message, fails, study, cloud):
    cloud.specs |= specs
    fails(message)
    assert not study.counts.exists()


def test_damaged_counts_stop_the_run_and_lost_ones_are_fetched_free(buy, study, cloud):
    first, path = buy(), count_files(study.counts)[2]
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ArtifactError, match="restore it"):
        buy()
    path.unlink()
    np.testing.assert_array_equal(buy(budget=0).kept, first.kept)
    assert cloud.sizes == [4, 4, 2]


def test_an_address_must_keep_the_token_safe_and_hold_no_secret(cloud, monkeypatch):
    assert checked_address(f"{cloud.url}/") == cloud.url
    for address in (cloud.url.replace("//", "//me:secret@"), f"{cloud.url}?key=secret"):
        with pytest.raises(DeviceError) as caught:
            checked_address(address)
        assert "secret" not in str(caught.value)
    monkeypatch.setattr("qreferee.hardware.go_ahead._LOOPBACK", ())
    with pytest.raises(DeviceError, match="https"):
        checked_address(cloud.url)
