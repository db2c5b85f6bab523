"""One module for each command or group of commands, each with a Typer `app`."""
