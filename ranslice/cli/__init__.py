"""The `ranslice` command. Commands import the library only when they run."""
