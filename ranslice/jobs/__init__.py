"""A training job: what it is, running it, and opening what it saved."""
