"""Against botocore's model of the Converse API, which checks every request and reply. No model is called."""

import boto3
import pytest
from botocore.stub import Stubber

from twicelook.agent import Action, Gate, bedrock, run_loop


class Choosing:
    def measured(self, state):
        return {"blur": 2.5}

    def permitted(self, state, steps):
        return [] if steps else [Action("sharpen", "It is soft."), Action("denoise", "It is noisy.")]

    def act(self, state, action):
        return action.tool

    def judge(self, before, after, action):
        return [Gate.at_most("helped", after == "denoise", 0, "")]


@pytest.fixture
def service(monkeypatch):
    client = boto3.client("bedrock-runtime")
    monkeypatch.setattr(bedrock, "aws_client", lambda *_, **__: client)
    with Stubber(client) as stub:
        yield stub
        stub.assert_no_pending_responses()


def reply(*content):
    return {
        "output": {"message": {"role": "assistant", "content": list(content)}},
        "stopReason": "tool_use",
        "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
        "metrics": {"latencyMs": 1},
    }


def choosing(given):
    return {"toolUse": {"toolUseId": "a", "name": "choose_action", "input": given}}


def step():
    return run_loop(Choosing(), "", 3, bedrock.planner_named("bedrock")).steps[0]


def test_the_model_chooses_and_the_gates_still_judge(service):
    service.add_response("converse", reply({"text": "Hm."}, choosing({"action": "2", "reason": "Grain."})))
    taken = step()
    assert (taken.tool, taken.outcome) == ("denoise", "rolled_back") and taken.planner.endswith("Grain.")


@pytest.mark.parametrize(
    "content", [{"text": "Crop it."}, choosing({"action": "delete"}), choosing({"action": 0}), choosing([])]
)
def test_nonsense_falls_back_to_the_rules(service, content):
    service.add_response("converse", reply(content))
    taken = step()
    assert (taken.tool, taken.outcome) == ("sharpen", "kept") and "did not name" in taken.planner


@pytest.mark.parametrize("code", ["ThrottlingException", "AccessDeniedException", "ModelTimeoutException"])
def test_an_error_falls_back_and_shows_in_the_trace(service, code):
    service.add_client_error("converse", code)
    taken = step()
    assert taken.tool == "sharpen" and code in taken.planner


def test_a_service_that_cannot_be_reached_changes_no_count(shop):
    import twicelook

    picture = next(shop.glob("baskets/*.jpg"))
    asked, ruled = (
        twicelook.detect(picture, catalog=shop / "catalog", planner=name).images[0]
        for name in ("bedrock", "rules")
    )
    assert (
        asked.basket == ruled.basket
        and "Chosen by the rules" in asked.steps[0].planner
        and not ruled.steps[0].planner
    )
