"""Cameras on the network and on this machine, each as a reader for a feed."""

from twicelook.media.cameras.devices import ask_permission, device_reader, is_device
from twicelook.media.cameras.network import stream_reader

__all__ = ["ask_permission", "device_reader", "is_device", "stream_reader"]
