"""`streamclf console`."""

from typing import TYPE_CHECKING

from streamclf.cli.flags import with_settings
from streamclf.cli.services import begin

if TYPE_CHECKING:
    from streamclf.topology.settings import Settings


@with_settings("console_port", "console_host")
def console(settings: "Settings") -> None:
    """Run the web console, where people label documents and watch the services."""
    begin("console", settings)
    from streamclf.console.server import Console

    Console(settings).run()
