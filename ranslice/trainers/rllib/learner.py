"""The RLlib `Learner`. The update itself is the controller's, as in the local loop."""

from itertools import zip_longest
from typing import Any

from ray.rllib.core import ALL_MODULES, DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.utils.metrics import NUM_ENV_STEPS_TRAINED, NUM_ENV_STEPS_TRAINED_LIFETIME

from ranslice.trainers.rllib.runner import transitions


class DIRPLearner(TorchLearner):
    """The stacked networks have their own gradients and Adam, so RLlib's are not set up."""

    @property
    def controller(self) -> Any:
        return self.module[DEFAULT_MODULE_ID].controller

    def configure_optimizers(self) -> None:
        pass

    def compute_loss_for_module(self, **unused: Any) -> None:
        raise NotImplementedError("the losses are in ranslice.policies.td3; call update()")

    def update(self, *, training_data: Any, **unused: Any) -> Any:
        """Learn from the slots of some episodes, taking one from each in turn."""
        controller, slots = self.controller, 0
        for row in zip_longest(*map(transitions, training_data.episodes)):
            for kpis, action, rewards, next_kpis in filter(None, row):
                controller.action = action
                controller.learn(kpis, rewards, next_kpis)
                slots += 1
        return self.report(slots)

    def report(self, slots: int) -> Any:
        """RLlib's results for `slots` more slots of learning."""
        log = self.metrics.log_value
        log((ALL_MODULES, NUM_ENV_STEPS_TRAINED), slots, reduce="sum")
        log((ALL_MODULES, NUM_ENV_STEPS_TRAINED_LIFETIME), slots, reduce="lifetime_sum")
        for tag, value in self.controller.metrics().items():
            log((DEFAULT_MODULE_ID, tag.replace("/", "_")), value, window=1)
        return self.metrics.reduce()
