"""The rollout loop, replay, exploration, evaluation and run folders."""
