"""The look that a seller chooses: its canvas, shadow and blurred ground, and an upright product."""
