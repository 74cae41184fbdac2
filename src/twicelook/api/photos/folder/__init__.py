"""An output folder over many runs: what it holds, what a run changes there, and its reports."""
