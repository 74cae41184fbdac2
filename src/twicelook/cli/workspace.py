"""``twicelook serve``, ``import``, ``runs``, ``publish`` and ``token``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twicelook.cli.options import PORT, Device, Images, Jobs, Json, Port, Scheduler
from twicelook.cli.terminal import progress_bar, say, show_table, warn
from twicelook.core.errors import InputError

if TYPE_CHECKING:
    from twicelook.workspace.store.records import Run

token = typer.Typer(
    no_args_is_help=True, help="Name who may use the workspace.\n\nExample: twicelook token add kim"
)
Operator = Annotated[str, typer.Argument(help="The operator, as the history of changes shows them.")]


def serve(
    host: Annotated[
        str, typer.Option(metavar="HOST", help="Where to listen. Any address but loopback needs tokens.")
    ] = "127.0.0.1",
    port: Port = PORT,
    public: Annotated[
        Path | None, typer.Option(metavar="SNAPSHOT", help="Show a snapshot, read-only.")
    ] = None,
    lanes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run the lanes that this TOML file describes.")
    ] = None,
    tokens: Annotated[
        bool, typer.Option("--tokens", help="Ask for tokens on loopback too, as behind a proxy.")
    ] = False,
    device: Device = None,
    jobs: Jobs = None,
    timeout: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="The most that one item may take.")
    ] = 120,
    keep_days: Annotated[
        float | None,
        typer.Option(metavar="N", envvar="TWICELOOK_KEEP_DAYS", help="Delete uploads after so many days."),
    ] = None,
    scheduler: Scheduler = None,
    log_json: Annotated[
        bool, typer.Option("--log-json", help="Log requests and jobs as JSON lines.")
    ] = False,
) -> None:
    """Start the workspace and its worker. TWICELOOK_HOME names its folder.

    Example: twicelook serve --port 8765
    """
    from twicelook.api.footage.shop_file import read_shop
    from twicelook.web import server
    from twicelook.workspace.jobs.worker import Worker
    from twicelook.workspace.publishing.site import Site
    from twicelook.workspace.store.folder import Workspace

    if public and lanes:
        raise InputError("A published site runs no lanes. Give --public or --lanes, not both.")
    shop = read_shop(lanes) if lanes else None
    served = Site(public) if public else Workspace.open()
    worker = None if isinstance(served, Site) else Worker(served, jobs, timeout, keep_days, scheduler)
    server.serve(
        served, host, port, worker, lambda at: say(f"{served.home} is at {at}"), tokens, log_json, shop
    )


def import_command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Datasets, catalogs, or outputs of other commands."),
    ],
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="What to call the run. Default: the path's name.")
    ] = "",
    dataset: Annotated[
        str | None, typer.Option(metavar="RUN", help="The paths are predictions on this dataset.")
    ] = None,
    images: Images = None,
    credit: Annotated[str, typer.Option(metavar="TEXT", help="Who took the pictures.")] = "",
    licence: Annotated[str, typer.Option(metavar="TEXT", help="The pictures' licence.")] = "",
    consent: Annotated[bool, typer.Option("--consent", help="The pictures may be published.")] = False,
    as_json: Json = False,
) -> None:
    """Bring work done on the command line into the workspace. Predictions are scored as they come in.

    Example: twicelook import listing/ dataset/ shop agent.json neural.json
    """
    from twicelook.workspace.intake.importer import Importer
    from twicelook.workspace.jobs.worker import wait_for
    from twicelook.workspace.store.folder import Workspace
    from twicelook.workspace.store.records import Provenance
    from twicelook.workspace.store.tokens import local_user

    provenance = Provenance(credit=credit[:2000], licence=licence[:2000], consent=consent)
    importer = Importer(Workspace.open(), local_user(), provenance, name, dataset, images)
    ids, problems = importer.bring_all(paths)
    with progress_bar("Importing") as progress:
        runs = wait_for(importer.workspace, ids, progress)
        if compared := importer.compare_new(runs):
            runs += wait_for(importer.workspace, compared, progress)
    problems += [f"{run.name}: {run.error or run.state}" for run in runs if run.state != "done"]
    if not any(run.state == "done" for run in runs):
        raise InputError("\n".join(problems))
    warn(*problems)
    _show_runs(runs, as_json)
    raise typer.Exit(int(bool(problems)))


def runs(as_json: Json = False) -> None:
    """List what the workspace holds.

    Example: twicelook runs
    """
    from twicelook.workspace.store.folder import Workspace
    from twicelook.workspace.store.runs import list_runs

    _show_runs(Workspace.open().read(list_runs), as_json)


def _show_runs(runs: list["Run"], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"format": 1, "runs": [run.model_dump(mode="json") for run in runs]}, indent=1))
    else:
        rows = [(run.id, run.kind, run.name, str(run.total), run.state) for run in runs]
        show_table(("run", "kind", "name", "items", "state"), rows)


def publish(
    snapshot: Annotated[Path, typer.Argument(metavar="SNAPSHOT", help="The folder to write.")],
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN...]", help="The runs to publish, by id or name.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every finished run whose pictures are consented.")
    ] = False,
) -> None:
    """Write the chosen results, and only those, as a snapshot for `serve --public`.

    Example: twicelook publish site/ --all
    """
    from twicelook.workspace.publishing import publish
    from twicelook.workspace.store.folder import Workspace

    if everything and names:
        raise InputError("Name runs or add --all, not both.")
    publication = publish.publish(Workspace.open(), snapshot, None if everything else names or [])
    for run in publication.withheld:
        warn(f"{run.name} was left out: its pictures are not marked as consented. Mark them on their page.")
    _show_runs(publication.runs, as_json=False)
    say(f"Show it with: twicelook serve --public {snapshot}")


@token.command()
def add(name: Operator) -> None:
    """Make an operator's token. It is shown once.

    Example: twicelook token add kim
    """
    from twicelook.workspace.store.folder import Workspace
    from twicelook.workspace.store.tokens import add_token

    print(add_token(Workspace.open(), name))


@token.command("list")
def list_command() -> None:
    """Show who has a token.

    Example: twicelook token list
    """
    from twicelook.workspace.store.folder import Workspace
    from twicelook.workspace.store.tokens import token_names

    for name in token_names(Workspace.open()):
        say(name)


@token.command()
def remove(name: Operator) -> None:
    """Withdraw a token, at once.

    Example: twicelook token remove kim
    """
    from twicelook.workspace.store.folder import Workspace
    from twicelook.workspace.store.tokens import remove_token

    remove_token(Workspace.open(), name)
