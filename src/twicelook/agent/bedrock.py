"""A planner that asks a model on Amazon Bedrock. It is sent measurements, never pictures or names."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from twicelook.agent.loop import Action, Planner, first_permitted
from twicelook.agent.trace import Measured, Step
from twicelook.errors import InputError
from twicelook.s3 import aws_client

DEFAULT_MODEL = "amazon.nova-lite-v1:0"
_BRIEF = (
    "You choose the next step of a retail vision tool. Call choose_action with the number of the permitted "
    "action that is most likely to settle what the measurements show, at the least cost."
)


def planner_named(name: str) -> Planner:
    kind, _, model = name.strip().partition(":")
    if kind.lower() == "rules":
        return first_permitted
    if kind.lower() != "bedrock":
        raise InputError(f"There is no planner {name!r}. Use rules, bedrock or bedrock:MODEL_ID.")
    if not find_spec("boto3"):
        raise InputError('Bedrock needs the extra: pip install ".[aws]" in the Twicelook folder.')
    return Bedrock(model or DEFAULT_MODEL)


@dataclass(frozen=True)
class Bedrock:
    model: str

    def __call__(self, permitted: Sequence[Action], measured: Measured, steps: Sequence[Step]) -> Action:
        if len(permitted) == 1:
            return permitted[0]
        try:
            reply = aws_client("bedrock-runtime", timeout=10, attempts=1).converse(
                **self.request(permitted, measured, steps)
            )
            (choice,) = (
                block["toolUse"]["input"]
                for block in reply["output"]["message"]["content"]
                if "toolUse" in block
            )
            action = {str(number): each for number, each in enumerate(permitted, 1)}[str(choice["action"])]
            return replace(action, planner=f"Chosen by {self.model}: {str(choice.get('reason', ''))[:300]}")
        except (KeyError, TypeError, ValueError):
            cause = "did not name one permitted action"
        except Exception as error:  # no credentials, a throttle, a time-out: none may cost the item
            cause = f"could not be asked ({type(error).__name__})"
        return replace(
            first_permitted(permitted, measured, steps), planner=f"Chosen by the rules: {self.model} {cause}."
        )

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
        return {
            "modelId": self.model,
            "system": [{"text": _BRIEF}],
            "messages": [{"role": "user", "content": [{"text": state}]}],
            "inferenceConfig": {"maxTokens": 300, "temperature": 0},
            "toolConfig": {"tools": [{"toolSpec": tool}], "toolChoice": {"any": {}}},
        }
