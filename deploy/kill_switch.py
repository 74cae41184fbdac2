"""Turns the photo page off while its alarm is on, and for good after three alarms in a day.

Lambda may deliver an event twice or late, so an event only wakes the switch: it reads the alarm itself.
It needs nothing but boto3, which Lambda's runtime has.
"""

import json
import os
import time
from dataclasses import asdict, dataclass, field

import boto3

TRIGGERS_TO_LATCH = 3
DAY = 24 * 3600


@dataclass
class State:
    triggers: list[float] = field(default_factory=list)
    """When each alarm of the last day began."""
    latched: bool = False
    off: bool = False

    def in_words(self) -> str:
        if self.latched:
            return f"off until a person resets it: the alarm went on {TRIGGERS_TO_LATCH} times in a day"
        return "off until its requests alarm clears" if self.off else "on"


@dataclass(frozen=True)
class KillSwitch:
    function: str
    alarm: str
    parameter: str
    """The Parameter Store entry that holds the ``State``."""
    topic: str
    concurrency: int

    def settle(self, reset: bool = False) -> State:
        """Bring the function in line with the alarm. ``reset`` forgets the day's triggers first."""
        (alarm,) = boto3.client("cloudwatch").describe_alarms(AlarmNames=[self.alarm])["MetricAlarms"]
        alarming = alarm["StateValue"] == "ALARM"
        if alarming:
            self._turn_off()  # first, so that no fault in the bookkeeping leaves the costs running
        ssm = boto3.client("ssm")
        before = State(**json.loads(ssm.get_parameter(Name=self.parameter)["Parameter"]["Value"]))
        kept = State() if reset else before
        triggers = {began for began in kept.triggers if began > time.time() - DAY}
        if alarming:
            triggers.add(alarm.get("StateTransitionedTimestamp", alarm["StateUpdatedTimestamp"]).timestamp())
        latched = kept.latched or len(triggers) >= TRIGGERS_TO_LATCH
        state = State(sorted(triggers), latched, alarming or latched)
        ssm.put_parameter(Name=self.parameter, Value=json.dumps(asdict(state)), Type="String", Overwrite=True)
        if state.off:
            self._turn_off()
        else:
            self._turn_on()
        if state.in_words() != before.in_words():
            self._tell(state)
        return state

    def _turn_off(self) -> None:
        client = boto3.client("lambda")
        client.put_function_concurrency(FunctionName=self.function, ReservedConcurrentExecutions=0)

    def _turn_on(self) -> None:
        client = boto3.client("lambda")
        try:
            client.put_function_concurrency(
                FunctionName=self.function, ReservedConcurrentExecutions=self.concurrency
            )
        except client.exceptions.InvalidParameterValueException:
            # A new account's quota is too low to reserve any of it. That quota is then the cap.
            client.delete_function_concurrency(FunctionName=self.function)

    def _tell(self, state: State) -> None:
        advice = " To reset it, run: python -m deploy reset" if state.latched else ""
        boto3.client("sns").publish(
            TopicArn=self.topic,
            Subject=f"{self.function} is {'off' if state.off else 'on'}",
            Message=f"The photo page {self.function} is {state.in_words()}.{advice}",
        )


def handle(event: object, context: object = None) -> dict[str, object]:
    return asdict(KillSwitch(**json.loads(os.environ["SWITCH"])).settle())
