"""From frames to looks, from looks to tracks, and from tracks to units."""
