"""The kinds of receiver, by the name of their table in a shop's file."""

from twicelook.lane.outputs.mqtt import Mqtt
from twicelook.lane.outputs.receiver import Receiver
from twicelook.lane.outputs.webhook import Webhook

RECEIVERS: dict[str, type[Receiver]] = {"webhook": Webhook, "mqtt": Mqtt}
