"""Patrols and rogues that learn against each other, the scripted patrols that they are set against, and their runs."""
