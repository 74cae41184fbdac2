from twicelook.agent import Action, Gate, run_loop


class ReachTen:
    """Counts up to ten with tools that help, harm or crash. Each is tried until it goes wrong."""

    def __init__(self, *tools):
        self.tools = tools

    def measured(self, state):
        return {"count": state}

    def permitted(self, state, steps):
        spent = {step.tool for step in steps if step.outcome != "kept"}
        return [Action(tool, "below ten") for tool in self.tools if state < 10 and tool not in spent]

    def act(self, state, action):
        return state + {"helps": 5, "harms": -1, "crawls": 1}[action.tool]

    def judge(self, before, after, action):
        return [Gate.at_least("closer", after - before, 1, "")]


def outcomes(run):
    return [step.outcome for step in run.steps]


def test_a_step_that_fails_its_gate_is_undone_and_another_is_tried():
    run = run_loop(ReachTen("harms", "helps"), 0, budget=6)
    assert (run.state, outcomes(run), run.out_of_budget) == (10, ["rolled_back", "kept", "kept"], False)
    assert run.steps[0].measured == {"count": -1}
    assert [(g.name, g.value, g.limit) for g in run.steps[0].gates] == [
        ("permitted", 1, 1),
        ("closer", -1, 1),
    ]


def test_a_tool_that_raises_is_a_recorded_step():
    run = run_loop(ReachTen("crashes", "helps"), 5, budget=6)
    assert outcomes(run) == ["failed", "kept"] and "crashes" in run.steps[0].error


def test_an_exhausted_budget_is_reported():
    run = run_loop(ReachTen("crawls"), 0, budget=3)
    assert (run.state, run.out_of_budget) == (3, True)


def test_a_planner_cannot_act_outside_the_policy():
    for verify in (True, False):
        run = run_loop(ReachTen("crawls"), 0, 1, lambda *_: Action("helps", "wants to"), verify)
        assert (run.state, outcomes(run), run.steps[0].gates[0].passed) == (0, ["rolled_back"], False)


def test_without_verifying_harm_is_kept():
    run = run_loop(ReachTen("harms"), 0, budget=2, verify=False)
    assert (run.state, run.steps[0].gates) == (-2, [])
