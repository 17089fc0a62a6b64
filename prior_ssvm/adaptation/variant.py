"""The choices besides C that a search makes for a method."""

from typing import NamedTuple


class Variant(NamedTuple):
    prior_scale: float = 1.0
    seed_labels: bool = False
    source_share: float | None = None  # lin-int's λ
    stiffness: float = 0.0
    learn_seeds: bool = False
    prior_weights: tuple[float, ...] = ()  # of several priors; none, to fit them to the examples
    name_prior: bool = False
    follows_target: bool = False  # in its class proportions, where the priors' could be kept

    def as_options(self) -> list[str]:
        """Return the flags that ask for this variant."""
        words = []
        if self.prior_weights:
            shares = ",".join(f"{share:.15g}" for share in self.prior_weights)
            words.append(f"--prior-weights {shares}")
        if self.prior_scale != 1:
            words.append(f"--prior-scale {self.prior_scale:.15g}")
        if self.seed_labels:
            words.append("--seed-labels")
        if self.learn_seeds:
            words.append("--learn-seeds")
        if self.name_prior:
            words.append("--name-prior")
        if self.follows_target:
            words.append("--class-weight none")
        if self.stiffness:
            words.append(f"--stiffness {self.stiffness:.15g}")
        if self.source_share is not None:
            words.append(f"--lambda {self.source_share:.15g}")
        return words
