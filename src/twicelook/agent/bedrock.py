"""A planner that asks a model on Amazon Bedrock. It is sent measurements, never pictures or names."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from twicelook.agent.loop import Action, Planner, first_permitted
from twicelook.agent.trace import Measured, Step
from twicelook.core.errors import InputError, needs_extra
from twicelook.core.privacy import quoted
from twicelook.core.s3 import aws_client

DEFAULT_MODEL = "amazon.nova-lite-v1:0"
_BRIEF = (
    "You choose the next step of a retail vision tool. Call choose_action with the number of the permitted "
    "action that is most likely to settle what the measurements show, at the least cost. "
    "Always answer with exactly one call of that tool."
)
_MOST_TOKENS = 1000
"""Room for a model that reasons before it calls the tool."""
_GEOGRAPHIES = {"us-gov-": "us-gov", "us-": "us", "eu-": "eu", "ap-": "apac", "ca-": "ca"}
"""The prefix of an inference profile, by how a region's name starts. ``global`` is for the user to choose."""
_IDENTITY = re.compile(r"arn:aws[\w-]*:(?:iam|sts)::\S+|\b\d{12}\b")
_profiles_in_use: dict[tuple[str, str], str] = {}


def planner_named(name: str) -> Planner:
    kind, _, model = name.strip().partition(":")
    if kind.lower() == "rules":
        return first_permitted
    if kind.lower() != "bedrock":
        raise InputError(f"There is no planner {name!r}. Use rules, bedrock or bedrock:MODEL_ID.")
    if not find_spec("boto3"):
        raise InputError(needs_extra("Bedrock", "aws"))
    return Bedrock(model or DEFAULT_MODEL)


@dataclass(frozen=True)
class Bedrock:
    model: str

    def __call__(self, permitted: Sequence[Action], measured: Measured, steps: Sequence[Step]) -> Action:
        if len(permitted) == 1:
            return permitted[0]
        try:
            model, reply = self._converse(self.request(permitted, measured, steps))
        except Exception as error:  # no credentials, a throttle, a time-out: none may cost the item
            cause = f"{self.model} could not be asked. {_message(error)}"
        else:
            with suppress(KeyError, TypeError, ValueError):
                blocks = reply["output"]["message"]["content"]
                (choice,) = (block["toolUse"]["input"] for block in blocks if "toolUse" in block)
                action = {str(n): each for n, each in enumerate(permitted, 1)}[str(choice["action"])]
                return replace(action, planner=f"Chosen by {model}: {str(choice.get('reason', ''))[:300]}")
            cause = f"{model} did not name one permitted action."
        action = first_permitted(permitted, measured, steps)
        return replace(action, planner=f"Chosen by the rules: {cause}", planner_error=cause)

    def _converse(self, request: dict[str, Any]) -> tuple[str, Any]:
        """The id that answered, and its reply. Many regions serve a model only by an inference profile."""
        client = aws_client("bedrock-runtime", timeout=10, attempts=1)
        region = client.meta.region_name
        if model := _profiles_in_use.get((region, self.model)):
            return model, client.converse(modelId=model, **request)
        try:
            return self.model, client.converse(modelId=self.model, **request)
        except client.exceptions.ValidationException as refusal:
            geography = next((name for start, name in _GEOGRAPHIES.items() if region.startswith(start)), None)
            if not geography or "inference profile" not in str(refusal):
                raise
            model = f"{geography}.{self.model}"
            try:
                reply = client.converse(modelId=model, **request)
            except Exception as error:
                raise InputError(f"{_message(refusal)} {model} failed too. {_message(error)}") from error
        _profiles_in_use[region, self.model] = model
        return model, reply

    def request(
        self, permitted: Sequence[Action], measured: Measured, steps: Sequence[Step]
    ) -> dict[str, Any]:
        actions = {
            str(n): {"tool": a.tool, "method": a.method, "why": a.why} for n, a in enumerate(permitted, 1)
        }
        tried = [
            {
                "tool": s.tool,
                "method": s.method,
                "outcome": s.outcome,
                "failed_gates": [g.name for g in s.gates if not g.passed],
            }
            for s in steps
        ]
        schema = {
            "type": "object",
            "properties": {"action": {"type": "string", "enum": list(actions)}, "reason": {"type": "string"}},
            "required": ["action", "reason"],
        }
        tool = {
            "name": "choose_action",
            "description": "Take one permitted action.",
            "inputSchema": {"json": schema},
        }
        state = json.dumps({"measured": measured, "tried": tried, "permitted": actions})
        # It sets no temperature and no toolChoice, because some models refuse a request that has either.
        return {
            "system": [{"text": _BRIEF}],
            "messages": [{"role": "user", "content": [{"text": state}]}],
            "inferenceConfig": {"maxTokens": _MOST_TOKENS},
            "toolConfig": {"tools": [{"toolSpec": tool}]},
        }


def _message(error: Exception) -> str:
    """AWS's own words, without the caller's name and account number, since users pass reports on."""
    return (
        _IDENTITY.sub("[withheld]", " ".join(quoted(error).split()).rstrip(".") or type(error).__name__) + "."
    )
