"""The demo's exit code, with quick stand-ins for the jobs."""

import sys

import pytest

import twicelook
from twicelook.agent import Step
from twicelook.checkout.records import Count, Detections, Enrolled, Enrolment, ReviewReason
from twicelook.cli import main
from twicelook.core.errors import ModelsUnavailableError
from twicelook.lane.records import ClipResult, Footage
from twicelook.photos.records import CheckResult, PhotoResult, Reason

BROKEN = ReviewReason(code="crashed", message="It broke.")
FAILED_STEP = Step(tool="sharpen", why="", outcome="failed", error="It broke.", seconds=0)


def checked(**photo):
    return CheckResult(market="amazon", verified=True, photos=[PhotoResult(file="a.jpg", **photo)])


def enrolled(**reference):
    references = [Enrolled(source="a.jpg", sku="Mint", **reference)]
    return Enrolment(revision=1, references=references, look_alikes=[], warnings=[])


def detected(**count):
    images = [Count(file_name="a.jpg", **count)]
    return Detections(method="sift", catalog_revision=1, skus=[], images=images, warnings=[])


def watched(**clip):
    return Footage(method="agent", clips=[ClipResult(file="sale.mp4", **clip)])


@pytest.fixture
def exit_code(monkeypatch, tmp_path):
    """Runs the demo. A keyword gives a job's result, or the error that it raises."""
    for name in ("photos.write_photos", "checkout.write_shop", "footage.write_sale"):
        monkeypatch.setattr(f"twicelook.demo.{name}", lambda folder: None)
    monkeypatch.setattr("twicelook.cli.eval_view.show_summary", lambda scores: None)
    monkeypatch.setattr(sys, "argv", ["twicelook", "demo", "--no-serve", "--out", str(tmp_path)])

    def run(**given):
        sound = {
            "check": checked(verdict="reshoot"),
            "enrol": enrolled(outcome="added"),
            "detect": detected(width=9, reasons=[ReviewReason(code="blur", message="It is blurred.")]),
            "evaluate": None,
            "write_report": None,
            "video": watched(),
        }
        for name, result in (sound | given).items():

            def job(*_, result=result, **__):
                if isinstance(result, Exception):
                    raise result
                return result

            monkeypatch.setattr(twicelook, name, job)
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code

    return run


def test_a_sample_that_needs_a_person_is_no_failure(exit_code):
    assert exit_code() == 0


@pytest.mark.parametrize(
    ("job", "result"),
    [
        ("check", checked(verdict="error", reasons=[Reason.of("crashed", "It broke.")])),
        ("check", checked(verdict="fixed", steps=[FAILED_STEP])),
        ("enrol", enrolled(outcome="error", reasons=[BROKEN])),
        ("enrol", ModelsUnavailableError("It broke.")),
        ("detect", detected(reasons=[BROKEN])),
        ("detect", detected(width=9, steps=[FAILED_STEP])),
        ("video", watched(error=BROKEN)),
    ],
)
def test_the_demo_fails_with_the_cause_if_any_job_does(exit_code, capsys, job, result):
    assert exit_code(**{job: result}) == 2
    assert "It broke." in capsys.readouterr().err.partition("The demo failed.")[2]


def test_the_served_demo_fails_once_stopped_if_a_queued_job_failed(monkeypatch, tmp_path, capsys):
    from twicelook.workspace.store.runs import change_run, new_run

    def queue_one_that_fails(workspace, who):
        with new_run(workspace, "photos", who, False) as draft:
            pass
        with workspace.writing() as db:
            change_run(db, draft.id, state="failed", error="It broke.")
        return [draft.id]

    monkeypatch.setenv("TWICELOOK_HOME", str(tmp_path))
    monkeypatch.setattr("twicelook.workspace.intake.samples.queue_demo", queue_one_that_fails)
    monkeypatch.setattr("twicelook.web.server.serve", lambda *_: None)
    monkeypatch.setattr(sys, "argv", ["twicelook", "demo"])
    with pytest.raises(SystemExit) as ended:
        main()
    assert ended.value.code == 2 and "It broke." in capsys.readouterr().err
